#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/engine/action.h"

namespace berm {

// The changes that an undo took back.
struct Undone {
  uint64_t to = 0;  // from this event on
  std::optional<uint64_t> command;

  bool covers(uint64_t seq, uint64_t by) const { return seq >= to && command.value_or(by) == by; }
};

// The counted files that a run, a turn or a command has changed, in bounded memory. Not thread-safe.
//
// It counts as the budgets do, refills and exempt commands apart: a file counts once, a rename counts once,
// and a file that was made and removed again does not count.
class ChangedFiles {
 public:
  static constexpr size_t kMaxFiles = 100'000;  // where counting stops

  // Keeps names, as paths from `root`, for as long as they fit in `name_bytes`.
  explicit ChangedFiles(size_t name_bytes = 0, std::string root = "/")
      : room_(name_bytes), root_(std::move(root)) {}

  // A change that happened, as event `seq`.
  void add(const Action& action, uint64_t seq = 0);

  // Drops the files whose first change was taken back.
  void forget(const Undone& undone);

  // Of the files that were last changed after event `after`.
  uint64_t count(uint64_t after = 0) const;
  std::vector<std::string_view> names(uint64_t after = 0) const;

 private:
  enum class Standing : uint8_t {
    kMade,     // by one of these changes
    kOlder,    // it was there before
    kNewName,  // of an older file, which is counted under the name it had
  };

  struct When {
    uint64_t seq;
    uint64_t command;
  };

  struct File {
    When first;
    uint64_t seq;  // of the last change
    Standing standing;
    bool is_free;      // it is new in a lenient place
    std::string name;  // empty once the room for names has run out
  };

  void mark(const Target& end, Standing standing, When when);
  // Returns whether an older file has left the path.
  bool vacate(const Target& end, When when);

  size_t room_;
  std::string root_;
  std::unordered_map<size_t, File> files_;  // by the hash of the path
};

}  // namespace berm
