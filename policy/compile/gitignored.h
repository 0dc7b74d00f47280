#pragma once

#include <memory>

#include "policy/engine/action.h"
#include "policy/git/ignore.h"
#include "policy/model/policy.h"

namespace berm {

// Applies filesystem.gitignored, by git's rules as they are when this is made. Thread-safe.
class Gitignored {
 public:
  explicit Gitignored(const Policy& policy);

  // False if the policy or the workspace gives it nothing to do.
  bool active() const { return ignore_ != nullptr; }

  // Reclasses the guarded ends of a classified change. Must see every recorded change before it happens.
  void reclass(Action& action) const;

 private:
  std::string workspace_;
  PathClass path_class_;
  std::unique_ptr<GitIgnore> ignore_;
};

}  // namespace berm
