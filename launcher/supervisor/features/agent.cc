// What berm does for an agent that it knows, beyond that agent's preset. -q silences none of the warnings.

#include "launcher/base/printing/diagnostics.h"
#include "launcher/gate/run.h"
#include "launcher/guards/agents/launch_warnings.h"
#include "launcher/guards/agents/model_host.h"
#include "launcher/guards/agents/settings_watch.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Agent : public Feature {
 public:
  explicit Agent(Run& run)
      : settings_(run.policy), warnings_(launch_warnings(run.policy, run.options.command)) {
    allow_model_hosts(run.policy);
    for (const std::string& warning : warnings_) log_warning(warning);
  }

  void observe(const Event& event) override {
    if (!event.path_class || is_refusal(event.verdict) || event.error != 0) return;
    if (event.action == name_for(Op::kRead) || event.action == name_for(Op::kDelete)) return;
    settings_.note_change(event.target.empty() ? event.path : event.target);
  }

  void ended(Ending& ending) override {
    // An agent that draws on the whole terminal has wiped the first ones.
    ending.summary.insert(ending.summary.end(), warnings_.begin(), warnings_.end());
    if (const std::vector<std::string> changed = settings_.changed(); !changed.empty()) {
      log_warning("the run changed " + join(changed, ", ") +
                  ", from which an agent runs commands; read that before you start one without berm");
    }
  }

 private:
  SettingsWatch settings_;
  const std::vector<std::string> warnings_;
};

const FeatureRegistration kRegistration(FeatureOrder::kAgent, [](Run& run) -> std::unique_ptr<Feature> {
  return run.policy.agent.empty() ? nullptr : std::make_unique<Agent>(run);
});

}  // namespace
}  // namespace berm
