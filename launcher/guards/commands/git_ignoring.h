#pragma once

#include "launcher/gate/guard.h"
#include "policy/compile/gitignored.h"

namespace berm {

// filesystem.gitignored: changes to what git ignores can be undone, but cost no budget.
class GitIgnoring : public Guard {
 public:
  explicit GitIgnoring(const Policy& policy) : gitignored_(policy) {}

  bool annotates() const override { return gitignored_.active(); }
  void annotate(Action& action, Caller& /*caller*/) override { gitignored_.reclass(action); }

 private:
  Gitignored gitignored_;
};

}  // namespace berm
