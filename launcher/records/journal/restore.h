#pragma once

#include <functional>

#include "launcher/records/journal/plan.h"
#include "launcher/records/journal/undo_journal.h"

namespace berm {

// Takes the steps that are due. One that fails becomes skipped, with the reason, and the rest go on.
void restore(UndoPlan& plan, Disk& disk, UndoJournal& journal,
             const std::function<void(size_t, size_t)>& progress);

}  // namespace berm
