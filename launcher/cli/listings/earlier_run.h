#pragma once

#include <string>

#include "launcher/base/runs/runs.h"

namespace berm {

// For a `run` that shows no change: says which earlier run of its workspace made one and has not been undone.
// `command` is "diff" or "undo".
void name_earlier_run(const RunRecord& run, const std::string& command);

}  // namespace berm
