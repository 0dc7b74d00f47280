#include "launcher/guards/agents/agent_watch.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/guards/agents/launch_warnings.h"
#include "policy/support/text.h"

namespace berm {

AgentWatch::AgentWatch(const Policy& policy, const std::vector<std::string>& command)
    : settings_(policy), warnings_(launch_warnings(policy, command)) {
  for (const std::string& warning : warnings_) log_warning(warning);
}

void AgentWatch::observe(const Event& event) {
  if (!event.path_class || is_refusal(event.verdict) || event.error != 0) return;
  if (event.action == Act::kRead || event.action == Act::kDelete) return;
  settings_.note_change(event.target.empty() ? event.path : event.target);
}

void AgentWatch::end(Ending& ending) {
  // An agent that draws on the whole terminal has wiped the first ones.
  ending.summary.insert(ending.summary.end(), warnings_.begin(), warnings_.end());
  if (const std::vector<std::string> changed = settings_.changed(); !changed.empty()) {
    log_warning("the run changed " + join(changed, ", ") +
                ", from which an agent runs commands; read that before you start one without berm");
  }
}

}  // namespace berm
