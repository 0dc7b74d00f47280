// git.guard_config.

#include "launcher/guards/commands/git_guard.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/gate/run.h"

namespace berm {
namespace {

class GuardConfig : public Feature {
 public:
  explicit GuardConfig(Run& run) : run_(run), guard_(run.policy.workspace) {}

  std::optional<Refusal> review(Change& change) override {
    return guard_.review(change, run_.gate.rules().image);
  }

  void ended(Ending& /*ending*/) override {
    for (const std::string& line : guard_.warnings()) log_warning(line);
  }

 private:
  Run& run_;
  GitGuard guard_;
};

const FeatureRegistration kRegistration(FeatureOrder::kGit, [](Run& run) -> std::unique_ptr<Feature> {
  return run.policy.git.guard_config ? std::make_unique<GuardConfig>(run) : nullptr;
});

}  // namespace
}  // namespace berm
