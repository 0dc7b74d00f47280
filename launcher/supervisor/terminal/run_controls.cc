#include "launcher/supervisor/terminal/run_controls.h"

#include <csignal>

#include "policy/support/text.h"

namespace berm::terminal {

// Where approval.command decides, the panel would only flash up before each of its answers.
std::vector<Request> RunControls::held() {
  return parts_.gate.rules().policy.approval.command.empty() ? parts_.desk.look() : std::vector<Request>();
}

void RunControls::answer(const Request& request, Choice choice) {
  parts_.desk.decide(request.id, {.outcome = choice == Choice::kNo ? Outcome::kRejected : Outcome::kApproved,
                                  .scope = choice == Choice::kForTurn ? Scope::kTurn : Scope::kOnce,
                                  .by = escaped(parts_.record.user),
                                  .via = "panel"});
}

Controls::Overview RunControls::overview() {
  const RunRecord& record = parts_.record;
  Overview overview{.title = "berm: " + escaped(record.agent) + " in " + escaped(record.workspace) +
                             " (run " + record.id + ", " + record.mode + ", policy " +
                             escaped(record.policy) + ")",
                    .budgets = gauges_of(parts_.gate.rules().policy.limits, parts_.gate.ledger())};
  std::erase_if(overview.budgets, [](const Gauge& gauge) { return !gauge.used; });
  return overview;
}

void RunControls::stop() {
  parts_.events.publish({.program = "berm", .action = Act::kStop, .message = "stopped the run"});
  parts_.stop(128 + SIGTERM, "stopped from berm's panel");
}

}  // namespace berm::terminal
