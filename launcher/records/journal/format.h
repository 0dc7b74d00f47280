#pragma once

// The stored form of the journal, which docs/undo.md describes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launcher/records/journal/file_state.h"

namespace berm {

// In a run's directory.
inline constexpr const char* kStoreName = "undo";
inline constexpr const char* kDroppedName = "undo.dropped";
// In the store, beside the numbered files that hold versions.
inline constexpr const char* kJournalName = "journal";

inline constexpr std::string_view kJournalMagic = "berm undo journal ";
inline constexpr std::string_view kJournalHeader = "berm undo journal 1\n";

// Where the old content of a file is kept.
struct Version {
  enum class Form : uint8_t {
    kNone,
    kPacked,  // with other small versions; `check` is its digest
    kCopied,
    kLinked,  // the file itself, which has lost its other name; `check` is its modification time
  };

  Form form = Form::kNone;
  uint64_t file = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t check = 0;

  bool operator==(const Version&) const = default;
};

// The numbers are stored. `state` is that of `path` just before the step, unless said otherwise.
enum class Step : uint8_t {
  kCreate = 1,  // `state` is that of the file that will arrive, if it already exists under another name
  kWrite,
  kMetadata,
  kDelete,
  kRename,  // onto a free name: a file that is replaced has a kDelete just before
  kExchange,
  kLink,
  kDirectoryTime,  // no change: a directory whose entries are about to change for the first time
  kOutcome,        // of every step with the same `change`
  kSeal,           // how the run left a path
  kEnd,
};

struct Entry {
  Step step = Step::kCreate;
  uint64_t change = 0;  // 0 if no outcome will follow
  uint64_t command = 0;
  std::string path;
  std::string destination;
  FileState state;
  Version version;

  uint64_t seq = 0;      // of kOutcome: the number of the audit's event
  uint64_t error = 0;    // of kOutcome
  uint64_t digest = 0;   // of kSeal; 0 if none was taken
  uint64_t time_ns = 0;  // of kEnd
};

void append_entry(std::string& bytes, const Entry& entry);

// Takes the first entry off `bytes`. Nothing, with `bytes` unchanged, if it is cut short or damaged.
std::optional<Entry> take_entry(std::string_view& bytes);

// Whether what take_entry left is only what a kill or a loss of power does to the last write.
bool is_torn_tail(std::string_view bytes);

}  // namespace berm
