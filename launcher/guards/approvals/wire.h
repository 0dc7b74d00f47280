#pragma once

// Requests and answers as JSON, and both ends of the control socket's operations on them.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/control/control.h"
#include "launcher/base/runs/runs.h"
#include "launcher/gate/gauges.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

class Desk;

// What a live run shows to a person outside.
struct RunView {
  std::vector<Request> held;
  std::vector<Gauge> budgets;
};

// One line, as docs/approvals.md describes it.
std::string request_json(const Request& request);
std::string answer_json(const Answer& answer);
// For Event::details.
std::string held_details(const Request& request);
std::string answer_details(const Answer& answer);

// What approval.command printed: a JSON object, or else a note. Throws Error.
Answer answer_from_output(std::string_view output);

// `user` is the name of the run's owner.
void serve_desk(ControlServer& control, Desk& desk, const std::string& user,
                std::function<std::vector<Gauge>()> budgets);

// These throw Error if the run does not answer.
RunView view_of(const RunRecord& run);
// False if the run has no such request waiting.
bool send_answer(const RunRecord& run, const std::string& id, const Answer& answer);

std::vector<RunRecord> live_runs();

}  // namespace berm
