// The `commands` section, budget.exempt, and the audit's mark on history rewrites.

#include "launcher/gate/run.h"
#include "launcher/guards/commands/exec_rules.h"
#include "launcher/guards/commands/exemptions.h"
#include "launcher/guards/commands/git_effects.h"

namespace berm {
namespace {

class Commands : public Feature {
 public:
  explicit Commands(Run& run)
      : run_(run), rules_(run.policy, run.options.command), exemptions_(run.policy.budget.exempt) {}

  void started(pid_t child) override { rules_.started(child); }

  bool annotates() const override { return !run_.policy.budget.exempt.empty(); }

  void annotate(Action& action, Caller& caller) override { action.exempt = exemptions_.covers(caller.pid); }

  std::optional<Refusal> review(Exec& exec) override {
    const Image& image = run_.gate.rules().image;
    if (const auto git = parse_git_command(exec.real_path, exec.argv); git && rewrites_history(*git)) {
      exec.flag = "git.history_rewrite";
    }
    if (annotates()) exemptions_.note(exec, image);
    return rules_.review(exec, image);
  }

  void spawned(Caller& caller, pid_t child) override { exemptions_.spawned(caller, child); }

 private:
  Run& run_;
  ExecRules rules_;
  Exemptions exemptions_;
};

const FeatureRegistration kRegistration(FeatureOrder::kCommands, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Commands>(run);
});

}  // namespace
}  // namespace berm
