#pragma once

// berm's state on disk: $STATE/runs/ID/ holds run.json, and whatever the features of that run store.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// The real path of $BERM_STATE_DIR, else $XDG_STATE_HOME/berm, else ~/.local/state/berm. It is not made.
std::string state_directory();

// In a run's directory: its undo store, and the journal in that.
inline constexpr const char* kStoreName = "undo";
inline constexpr const char* kJournalName = "journal";

// The format of run.json that this berm writes, and the newest that it reads.
inline constexpr int kRunFormat = 1;

// Which directory a path named, wherever it has gone since. Device numbers change from mount to mount.
struct DirectoryIdentity {
  uint64_t inode = 0;
  uint64_t born_ns = 0;

  bool operator==(const DirectoryIdentity&) const = default;
};

// A moment at which a live run's changes were held back.
struct Standstill {
  uint64_t last_seq = 0;
  uint64_t journal_size = 0;
};

// What an undo took back, and when.
struct UndoScope {
  uint64_t to = 0;                  // from this event on
  std::optional<uint64_t> command;  // only this command's changes; 0 is the program itself
  bool all_paths = false;
  std::optional<Standstill> standstill;  // if the run was live
};

struct RunRecord {
  int format = kRunFormat;
  std::string id;
  std::string directory;
  std::string workspace;
  std::vector<std::string> command;  // with secrets masked
  std::string agent;                 // a known agent's name, else the program's
  std::string user;
  std::string mode;  // "sealed" or "preload"
  std::string policy;
  std::string undoes;  // set, with no mode, in the record that `berm undo` keeps of its own changes
  uint64_t keep_ns = uint64_t{14} * 24 * 3600 * 1'000'000'000;  // the policy's undo.keep
  bool undoable = true;                                         // the policy's undo.enabled
  bool attended = false;                                        // by `berm start`
  pid_t supervisor = 0;
  uint64_t started_ns = 0;  // since 1970
  // Set by end_run; a run whose supervisor was killed has neither.
  uint64_t ended_ns = 0;
  std::optional<int> exit_code;
  std::optional<uint64_t> journal_size;  // so that a journal which is cut short or removed later is noticed

  UndoScope scope;  // of an undo
  DirectoryIdentity workspace_identity;
  bool damaged = false;  // its record cannot be read, so only `id`, `directory` and `started_ns` are known
};

// Gives `record` an id, a start time and a new directory (making the state directory, mode 0700), and saves
// it. The run is live for as long as the returned lock is open. Throws Error.
Fd begin_run(RunRecord& record);
void end_run(const RunRecord& record, int exit_code);

bool is_live(const RunRecord& record);

enum class Damaged : uint8_t { kRefuse, kInclude };

// Newest first. Of a run in a newer format, it holds what could be understood. Throws Error.
std::vector<RunRecord> list_runs(Damaged damaged = Damaged::kRefuse);

// The run with this id or prefix. For "": the run that this process is inside, else the newest run of the
// workspace that holds the current directory, undos left out. Throws Error if there is none or more than
// one, if its format is newer, or if it is damaged or a damaged one may be the newest. Inside a run, only
// `id` and `directory` are known.
RunRecord find_run(const std::string& id_or_prefix, Damaged damaged = Damaged::kRefuse);

// The run that an undo, or an undo of an undo, goes back to; for a run, itself. Throws Error.
RunRecord original_run(RunRecord record);

// Where the workspace is now. If it has moved, it is found above the current directory or beside its old
// place. "" if it is not found and nothing has taken its name.
std::string present_workspace(const RunRecord& record);

// The directory of the run that this process is inside, from $BERM_RUN, or "". A process inside a run cannot
// read that directory, but can connect to the control socket in it.
std::string enclosing_run_directory();

// Throws Error if this process is inside a run, even with $BERM_RUN unset. `command` is "berm undo" and the
// like.
void require_outside(const std::string& command);

}  // namespace berm
