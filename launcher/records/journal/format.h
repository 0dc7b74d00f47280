#pragma once

// The stored form of the journal, which docs/undo.md describes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launcher/records/journal/file_state.h"

namespace berm {

// In a run's directory.
inline constexpr const char* kDroppedName = "undo.dropped";

inline constexpr std::string_view kJournalMagic = "berm undo journal ";
inline constexpr int kJournalFormat = 2;

// The first line of a journal.
std::string journal_header(int format = kJournalFormat);

// Where the old content of a file is kept.
struct Version {
  enum class Form : uint8_t {
    kNone,
    kPacked,  // with other small versions; `check` is its digest
    kCopied,
    kLinked,  // the file itself, which has lost its other name; `check` is its modification time
    kLength,  // in no file: it was opened for appending, so it is the start of whatever it became
  };

  Form form = Form::kNone;
  bool middle = false;  // the run's own work, which may be evicted
  uint64_t file = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t check = 0;
  uint64_t digest = 0;  // of one that is not packed; 0 if none was taken

  bool operator==(const Version&) const = default;
  // In the store.
  std::string file_name() const;
};

inline constexpr std::string_view kMiddleSuffix = ".middle";

// The numbers are stored. `state` is that of `path` just before the step, unless said otherwise.
enum class Step : uint8_t {
  // `state` is that of the file that will arrive, if it already exists under another name. `destination` is
  // where in scratch it comes from.
  kCreate = 1,
  kWrite,
  kMetadata,
  kDelete,
  kRename,  // onto a free name: a file that is replaced has a kDelete just before
  kExchange,
  kLink,
  kDirectoryTime,  // no change: a directory whose entries are about to change for the first time
  kOutcome,        // of every step with the same `change`
  kImprint,        // how the run left a path
  kEnd,
  kArrive,    // something from before the run is moved to `path` from `destination`, which is scratch
  kStranger,  // somebody else replaced or removed the file before its imprint could be taken
  kGone,      // scratch from before the run was lost before event `change`, or renamed to `destination`
  kCopy,      // as kArrive, by copying and deleting; `state` is that of the original
};

struct Entry {
  Step step = Step::kCreate;
  uint64_t change = 0;  // 0 if no outcome will follow
  uint64_t command = 0;
  std::string path;
  std::string destination;
  FileState state;
  Version version;

  uint64_t seq = 0;       // of kOutcome: the number of the audit's event
  uint64_t error = 0;     // of kOutcome
  uint64_t digest = 0;    // of kImprint; 0 if none was taken
  uint64_t database = 0;  // of kImprint: database_digest(), for the files of a database that has a log
  uint64_t time_ns = 0;   // when it was recorded; in format 1, only kEnd has it
};

void append_entry(std::string& bytes, const Entry& entry);

// Takes the first entry off `bytes`. Nothing, with `bytes` unchanged, if it is cut short or damaged.
std::optional<Entry> take_entry(std::string_view& bytes, int format = kJournalFormat);

inline constexpr size_t kFrameSize = 12;
// The size of the entry that starts with these bytes, by its frame alone; 0 if that is cut short or damaged.
size_t entry_size(std::string_view bytes);

// Whether what take_entry left is only what a kill or a loss of power does to the last write.
bool is_torn_tail(std::string_view bytes);

// The same encoding, for holding many states in little memory.
void pack_state(std::string& bytes, const FileState& state, const Version& version);
void unpack_state(std::string_view& bytes, FileState& state, Version& version);

}  // namespace berm
