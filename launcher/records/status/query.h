#pragma once

#include <cstdint>
#include <string>

#include "launcher/base/runs/runs.h"
#include "launcher/records/status/result.h"

namespace berm {

// Asks a live run's supervisor, from inside or outside, or reads what an ended run left. For a live run,
// `after` leaves out the files and refusals up to that event (RunStatus::events of an earlier answer).
// Throws Error.
RunStatus query_status(const RunRecord& run, uint64_t after = 0);

// Like find_run(), but refuses the record of an undo, which has no audit.
RunRecord find_audited_run(const std::string& id_or_prefix);

// Like find_run(), but for "" it passes over the workspace's ended runs. Throws Error unless the run is live.
RunRecord find_live_run(const std::string& id_or_prefix);

}  // namespace berm
