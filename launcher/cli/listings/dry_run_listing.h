#pragma once

#include "launcher/base/runs/runs.h"

namespace berm {

// Undoes a dry run and lists its changes on stderr. The list is what a dry run is for, so -q does not hide
// it. Returns whether all was restored.
bool take_back_dry_run(const RunRecord& record);

}  // namespace berm
