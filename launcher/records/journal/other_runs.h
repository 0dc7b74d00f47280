#pragma once

#include "launcher/records/journal/plan.h"

namespace berm {

// Where a step is skipped because another run has changed its path, adds to the reason what to undo first.
void name_other_runs(const History& history, Steps& steps);

}  // namespace berm
