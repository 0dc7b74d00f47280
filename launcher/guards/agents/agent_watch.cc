#include "launcher/guards/agents/agent_watch.h"

#include "launcher/base/printing/diagnostics.h"
#include "policy/support/text.h"

namespace berm {

AgentWatch::AgentWatch(const Policy& policy, const Wiring& wiring) : settings_(policy), wiring_(wiring) {
  for (const std::string& warning : wiring.warnings) log_warning(warning);
}

void AgentWatch::observe(const Event& event) {
  if (!event.path_class || is_refusal(event.verdict) || event.error != 0) return;
  if (event.action == Act::kRead || event.action == Act::kDelete) return;
  settings_.note_change(event.target.empty() ? event.path : event.target, !event.target.empty());
}

void AgentWatch::end(Ending& ending) {
  // An agent that draws on the whole terminal has wiped the first ones.
  ending.summary.insert(ending.summary.end(), wiring_.warnings.begin(), wiring_.warnings.end());
  if (!wiring_.farewell.empty()) ending.summary.push_back(wiring_.farewell);
  if (const std::vector<std::string> changed = settings_.changed(); !changed.empty()) {
    log_warning("the run changed " + join(changed, ", ") +
                ", from which an agent runs commands; read that before you start one without berm");
  }
}

}  // namespace berm
