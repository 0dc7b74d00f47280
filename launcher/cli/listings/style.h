#pragma once

#include <string>
#include <vector>

#include "launcher/base/printing/style.h"
#include "launcher/base/runs/runs.h"

namespace berm {

// The run that `berm diff` or `berm undo` was given. Throws Error.
RunRecord chosen_run(const std::string& id_or_prefix, Damaged damaged = Damaged::kRefuse);

// The paths after "--", as the journal has them. A symlink in the workspace is not followed, since the run
// may have planted it.
std::vector<std::string> chosen_paths(const std::vector<std::string>& words, const RunRecord& run);

// For --to. Throws Error if the run has no such event.
void require_event(const RunRecord& run, uint64_t seq);

}  // namespace berm
