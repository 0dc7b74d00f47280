#pragma once

// The parts of a run that both the panel and `berm watch` show.

#include <string>

#include "launcher/base/printing/lines.h"
#include "launcher/gate/gauges.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// "  files [###.......] 3/10".
std::string gauge_text(const Gauge& gauge);

// A request under a heading, with as many of its paths as there is room for. The end of a command matters as
// much as its start, so its lines are folded and not cut.
Lines fitted_request(const std::string& heading, const Request& request, Size room);

}  // namespace berm
