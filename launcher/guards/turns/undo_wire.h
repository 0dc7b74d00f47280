#pragma once

// How `berm undo` and `berm rewind` have a live run's supervisor do the undoing.

#include <nlohmann/json_fwd.hpp>

#include "launcher/records/journal/undo.h"

namespace berm {

// The control request. "run" names what to undo; the rest of it is the options, and the reply is the report.
inline constexpr const char* kUndoOp = "undo";

UndoOptions options_from_wire(const nlohmann::json& request);
nlohmann::json report_to_wire(const UndoReport& report);

// undo_run() for a run that may be going, or for an undo of one. From outside the run. Throws Error.
UndoReport undo_live_or_ended(const RunRecord& run, const UndoOptions& options);

}  // namespace berm
