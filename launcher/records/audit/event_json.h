#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/base/runs/runs.h"

namespace berm {

// An event as docs/audit.md describes it. Secrets are masked, and names and arguments are escaped().
nlohmann::ordered_json event_object(const Event& event, const RunRecord& run);
// The same as one line, without the newline.
std::string event_json(const Event& event, const RunRecord& run);

// A command line for JSON: masked, and each word escaped().
std::vector<std::string> shown_words(const std::vector<std::string>& argv);

// "2031-04-05T06:07:08.123456Z".
std::string utc_time(uint64_t unix_ns);

}  // namespace berm
