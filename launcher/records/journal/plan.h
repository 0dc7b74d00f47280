#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "launcher/records/journal/past.h"
#include "launcher/records/journal/undo.h"

namespace berm {

struct PlannedDifference : Difference {
  UndoItem item;

  bool is_due() const { return item.result < UndoItem::Result::kLeft; }
  // Whether a file, and not a directory, comes back by being renamed.
  bool moves() const { return then.state.is_leaf() && !source.empty() && source != path; }
};

struct Plan {
  std::map<std::string, PlannedDifference> steps;  // by path
  std::map<std::string, int64_t> directory_times;
};

// Decides what an undo may do: what was asked for, less what changed later, what would harm a repository, and
// what depends on either. Changes nothing. Throws Error.
Plan plan_undo(const History& history, const UndoOptions& options, Disk& disk);

}  // namespace berm
