#pragma once

// Puts a run's status together, and into words.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "launcher/records/status/result.h"
#include "launcher/records/status/tally.h"
#include "policy/engine/ledger.h"

namespace berm {

// In a run's directory, once it has ended.
inline constexpr const char* kStatusFile = "status.json";

// The status of a live run, counting files and refusals from after event `after`.
RunStatus status_of(const RunRecord& run, const Tally& tally, uint64_t after = 0);
void add_budgets(RunStatus& status, const Limits& limits, const Ledger& ledger);
// `stop_reason` is empty if the program ended by itself. There is no exit code if berm was killed.
void conclude(RunStatus& status, std::optional<int> exit_code, const std::string& stop_reason);

// The way forward from a refusal, as a sentence.
std::string suggestion_for(const Denial& denial, const RunStatus& status);

// What is printed when a run ends. `undoable` says that the run changed something, and kept the old versions.
std::vector<std::string> summary_lines(const RunStatus& status, bool undoable);
// What may have been refused to a run that has not succeeded without berm's knowing, in sentences; or "".
std::string blind_spot(const RunStatus& status);
// The text of `berm status` and `berm why`.
std::vector<std::string> status_lines(const RunStatus& status);
std::vector<std::string> why_lines(const RunStatus& status);

}  // namespace berm
