#pragma once

// The JSON that `berm run --report`, `berm status` and `berm brief` share. Every string here is escaped.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/details.h"
#include "launcher/base/events/event.h"
#include "launcher/gate/advice.h"
#include "launcher/gate/gauges.h"

namespace berm {

// A refusal and its exact repeats.
struct Denial {
  uint64_t seq = 0;  // of the latest
  uint64_t time_ns = 0;
  Act action = Act::kUnknown;
  std::string subject;  // a path from the workspace, a command line or a host
  Outcome verdict = Outcome::kDenied;
  RuleKey rule = RuleKey::kNone;
  int error = 0;
  std::string message;
  uint64_t count = 1;
  Advice advice;  // empty in what an earlier berm stored
};

struct RunResult {
  std::string status;  // "running", "success", "failed", "blocked", "timeout", "stopped" or "killed"
  std::string operation;
  std::optional<int> exit_code;
  std::vector<std::string> affected_files;  // from the workspace; may be fewer than `files_touched`
  // Each is null in the JSON if it is empty.
  std::string error_type;
  std::string error_location;
  std::string error_message;
  std::vector<std::string> suggested_actions;
  uint64_t files_touched = 0;
  std::optional<uint64_t> limit_remaining;  // of budget.max_files
  std::vector<Denial> denied;               // the latest, oldest first
};

// A RunResult with what only a whole run has.
struct RunStatus : RunResult {
  std::string run;
  std::string mode;
  std::string workspace;
  uint64_t events = 0;  // the number of the latest
  uint64_t turn = 0;
  uint64_t refusals = 0;
  uint64_t would_deny = 0;
  std::vector<Denial> probed;  // the latest optional probes
  Spent spend;
  std::vector<Gauge> budgets;
  std::optional<uint64_t> refill_seconds;
};

void to_json(nlohmann::ordered_json& json, const RunResult& result);

// These give one line of JSON without the newline.
std::string status_json(const RunStatus& status);
std::string denial_json(const Denial& denial, const std::string& suggestion);

// The inverse of status_json(). Throws Error.
RunStatus parse_status(const std::string& text);

}  // namespace berm
