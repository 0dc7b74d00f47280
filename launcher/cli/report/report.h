#pragma once

#include <string>

#include "launcher/base/runs/runs.h"

namespace berm {

// The HTML page for a live or ended run, from its audit, status and journal. Throws Error.
std::string render_report(const RunRecord& run);

}  // namespace berm
