// filesystem.gitignored: changes to what git ignores can be undone, but cost no budget.

#include "launcher/gate/run.h"
#include "policy/compile/gitignored.h"

namespace berm {
namespace {

class GitIgnoring : public Feature {
 public:
  explicit GitIgnoring(Gitignored gitignored) : gitignored_(std::move(gitignored)) {}

  bool annotates() const override { return true; }
  void annotate(Action& action, Caller& /*caller*/) override { gitignored_.reclass(action); }

 private:
  Gitignored gitignored_;
};

const FeatureRegistration kRegistration(FeatureOrder::kGitIgnore, [](Run& run) -> std::unique_ptr<Feature> {
  Gitignored gitignored(run.policy);
  return gitignored.active() ? std::make_unique<GitIgnoring>(std::move(gitignored)) : nullptr;
});

}  // namespace
}  // namespace berm
