#include "launcher/gate/rulebook.h"

#include "policy/engine/matcher.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {

PathRules Rulebook::current() const {
  const Edition* edition = current_;
  return {edition->policy, edition->image.get()};
}

void Rulebook::grant_path(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if ((match_path(current().image, path).flags & kRuleLocked) != 0) {
    throw Error(escaped(path) + " is one of berm's own files, which nothing can grant");
  }
  Policy& policy = granted_.emplace_back(current().policy);
  policy.filesystem.rules.push_back({.path_class = PathClass::kGuarded,
                                     .base = path,
                                     .text = path,
                                     .origin = {.file = "berm grant", .layer = INT32_MAX}});
  current_ = &editions_.emplace_back(policy);
}

}  // namespace berm
