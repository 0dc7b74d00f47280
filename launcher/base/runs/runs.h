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

// The format of run.json that this berm writes, and the newest that it reads.
inline constexpr int kRunFormat = 1;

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
  pid_t supervisor = 0;
  uint64_t started_ns = 0;  // since 1970
  // Set by end_run; a run whose supervisor was killed has neither.
  uint64_t ended_ns = 0;
  std::optional<int> exit_code;
};

// Gives `record` an id, a start time and a new directory (making the state directory, mode 0700), and saves
// it. The run is live for as long as the returned lock is open. Throws Error.
Fd begin_run(RunRecord& record);
void end_run(const RunRecord& record, int exit_code);

bool is_live(const RunRecord& record);

// Newest first. Of a run in a newer format, it holds what could be understood. Throws Error.
std::vector<RunRecord> list_runs();

// The run with this id or prefix. For "": the run that this process is inside, else the newest run of the
// workspace that holds the current directory, undos left out. Throws Error if there is none or more than
// one, or if its format is newer. Inside a run, only `id` and `directory` are known.
RunRecord find_run(const std::string& id_or_prefix);

// The directory of the run that this process is inside, from $BERM_RUN, or "". A process inside a run cannot
// read that directory, but can connect to the control socket in it.
std::string enclosing_run_directory();

// Throws Error if this process is inside a run, even with $BERM_RUN unset. `command` is "berm undo" and the
// like.
void require_outside(const std::string& command);

}  // namespace berm
