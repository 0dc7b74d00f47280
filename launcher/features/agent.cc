// What berm does for an agent that it knows, beyond that agent's preset.

#include <set>

#include "launcher/agent/model_host.h"
#include "launcher/agent/own_sandbox.h"
#include "launcher/agent/settings.h"
#include "launcher/command_line/diagnostics.h"
#include "launcher/gate/run.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Agent : public Feature {
 public:
  explicit Agent(Run& run) : workspace_(run.policy.workspace) {
    allow_model_hosts(run.policy);
    if (run.policy.mode != Mode::kSealed) return;
    warning_ = own_sandbox_warning(run.policy.agent, run.options.command, workspace_);
    if (!warning_.empty()) log_warning(warning_);
  }

  void observe(const Event& event) override {
    if (!event.path_class || is_refusal(event.verdict) || event.error != 0) return;
    if (event.action == name_for(Op::kRead) || event.action == name_for(Op::kDelete)) return;
    const std::string& path = event.target.empty() ? event.path : event.target;
    if (changed_.size() < kMostNames && is_project_setting(path, workspace_)) {
      changed_.insert(escaped(relative_to(path, workspace_)));
    }
  }

  void ended(Ending& ending) override {
    // An agent that draws on the whole terminal has wiped the first warning.
    if (!warning_.empty()) ending.summary.push_back(warning_);
    if (changed_.empty()) return;
    ending.summary.push_back("the run changed " + join({changed_.begin(), changed_.end()}, ", ") +
                             ", from which an agent runs commands; read the change before you start one without berm");
  }

 private:
  static constexpr size_t kMostNames = 8;

  const std::string workspace_;
  std::string warning_;
  std::set<std::string> changed_;
};

const FeatureRegistration kRegistration(FeatureOrder::kAgent, [](Run& run) -> std::unique_ptr<Feature> {
  return run.policy.agent.empty() ? nullptr : std::make_unique<Agent>(run);
});

}  // namespace
}  // namespace berm
