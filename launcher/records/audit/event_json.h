#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/base/runs/runs.h"

namespace berm {

// An event as one line of JSON, without the newline, as docs/audit.md describes it. Secrets are masked, and
// names and arguments are escaped().
std::string event_json(const Event& event, const RunRecord& run);

// Any bytes, escaped() and then quoted.
std::string json_string(std::string_view bytes);

// A JSON array, in the same way.
std::string argv_json(const std::vector<std::string>& argv);

// "2031-04-05T06:07:08.123456Z".
std::string utc_time(uint64_t unix_ns);

}  // namespace berm
