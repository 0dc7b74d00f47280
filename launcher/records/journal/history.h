#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "launcher/records/journal/format.h"
#include "policy/support/fd.h"

namespace berm {

// The journal of one run or one undo, read back.
struct Chapter {
  struct Item {
    size_t offset = 0;
    uint64_t command = 0;
    uint64_t seq = 0;      // of its event or, if it has none, of the next item that has
    bool certain = false;  // false if its outcome never came, so that it may or may not have happened
  };

  // Throws Error if the journal is damaged or of a newer format.
  explicit Chapter(RunRecord record);

  Entry entry_at(size_t offset) const;

  RunRecord run;
  std::string store;
  std::string bytes;
  std::vector<Item> items;    // in the order recorded, without the changes that failed
  std::vector<size_t> seals;  // offsets
  bool closed = false;
  uint64_t ended_ns = 0;  // on the clock of file times; for a killed run, the latest that it can have been
};

// A run's journal, then those of its undos and of theirs, oldest first. Together they lead from the tree
// before the run to the tree today, but for what others have done to it.
class History {
 public:
  enum class Purpose : uint8_t { kRead, kUndo };

  // For kUndo, it keeps other undos and evictions away while it lasts. Throws Error.
  History(const RunRecord& run, Purpose purpose);

  const std::vector<Chapter>& chapters() const { return chapters_; }
  const Chapter& first() const { return chapters_.front(); }

  // Removes the links that a kill left between a store and files that were never deleted after all.
  void release_shared_files() const;

 private:
  void add(const RunRecord& run, Purpose purpose);

  std::vector<Fd> locks_;
  std::vector<Chapter> chapters_;
};

}  // namespace berm
