#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/records/journal/undo.h"
#include "launcher/records/turns/turn_list.h"

namespace berm {

struct Rewind {
  std::optional<Turn>
      turn;  // the tree is as it was before this one; nothing if no turn was left to take back
  UndoReport report;
};

// Takes back turn `number` and all later ones; by default from the latest with changes that are not yet taken
// back. `undo` does the undoing. Throws Error.
Rewind rewind(const RunRecord& run, const std::vector<Turn>& turns, std::optional<uint64_t> number,
              UndoOptions options, const std::function<UndoReport(const UndoOptions&)>& undo);

// For a model: which files people have put back in the run's workspace since `since_ns`, or "". With 0, that
// is since the last run of the same program there, whose conversation this one may resume.
std::string rewind_note(const RunRecord& run, uint64_t since_ns);

}  // namespace berm
