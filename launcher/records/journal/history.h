#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/journal/chapter.h"

namespace berm {

// Scratch from before the run, which the run lost.
struct LostPath {
  std::string path;
  bool directory = false;
  uint64_t command = 0;
  std::string reason;  // an escaped phrase
};

struct LossScope {
  uint64_t from = 0;
  uint64_t until = 0;  // 0 for the end
  std::optional<uint64_t> command;
  std::vector<std::string> paths;  // none for all
};

// A run's journal with those of its undos and of theirs, in the order in which things happened: an undo of a
// live run lies between that run's steps. Together they lead from the tree before the run to the tree today,
// but for what others have done to it.
class History {
 public:
  // For kUndo, it keeps other undos and evictions away while it lasts.
  enum class Purpose : uint8_t { kRead, kUndo };

  // Throws Error, also for damage unless that is included.
  History(const RunRecord& run, Purpose purpose, Damaged damaged = Damaged::kRefuse);

  const std::deque<Chapter>& chapters() const { return chapters_; }
  const Chapter& first() const { return chapters_.front(); }
  // Where it is now. Entries name paths by this.
  const std::string& workspace() const { return workspace_; }

  // An undo's items have the seq of the run's last event before it.
  const std::deque<Item>& items() const { return items_; }
  const Chapter& chapter_of(const Item& item) const { return chapters_[item.chapter]; }
  Entry entry_of(const Item& item) const { return chapter_of(item).entry_at(item.offset); }

  // Whether the item is the run's own, or part of taking back one of its commands.
  bool is_own(const Item& item) const { return item.chapter == 0 || chapter_of(item).run.scope.command; }
  // The index past what the run did before event `until`, or in all if that is 0.
  size_t end_of_own(uint64_t until) const;
  // Whether the file ever had several names.
  bool was_linked(const Identity& identity) const { return linked_.contains(identity); }
  // Those that may have happened within the scope, in order of path.
  std::vector<LostPath> gone(const LossScope& scope) const;
  // Escaped sentences.
  std::vector<std::string> damage() const;

  // Removes the links that a kill left between a store and files that were never deleted after all.
  void release_shared_files() const;

 private:
  void add(const RunRecord& run, Purpose purpose);
  void merge();

  std::string workspace_;
  std::vector<Fd> locks_;
  std::deque<Chapter> chapters_;
  std::deque<Item> items_;
  std::set<Identity> linked_;
};

}  // namespace berm
