#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "launcher/records/journal/past.h"
#include "launcher/records/journal/undo.h"

namespace berm {

struct PlannedDifference : Difference {
  // Why it is not taken.
  struct Obstacle {
    std::string reason;
    bool needs_force = false;
    std::string undo_first;
  };

  UndoItem::Result result = UndoItem::Result::kRestored;
  bool directory = false;
  const std::string* repository = nullptr;  // the git directory that it lies in
  std::unique_ptr<Obstacle> obstacle;

  bool is_due() const { return result < UndoItem::Result::kLeft; }
  bool is_skipped() const { return result == UndoItem::Result::kSkipped; }
  void skip(std::string reason, bool needs_force = false);
};

// In order of path.
struct Steps : std::deque<PlannedDifference> {
  iterator from(std::string_view path);
  PlannedDifference* at_path(std::string_view path);
  std::pair<iterator, iterator> beneath(std::string_view directory);
};

struct UndoPlan {
  PathPool paths;
  std::set<std::string> repositories;
  std::unique_ptr<Past> past;  // which each step's `then` points into
  Steps steps;
  std::map<std::string, int64_t> directory_times;
};

// Whether an undo with these options takes the step back.
bool is_in_scope(const History& history, const Item& item, const UndoOptions& options);

// Decides what an undo may do: what was asked for, less what others have changed or have open, what would
// harm a repository or a database, and what depends on any of that. Changes nothing. Throws Error.
void plan_undo(const History& history, const UndoOptions& options, Disk& disk, UndoPlan& plan);

}  // namespace berm
