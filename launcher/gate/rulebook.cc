#include "launcher/gate/rulebook.h"

#include <utility>

#include "policy/allowances/apply.h"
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
  Policy& policy = policies_.emplace_back(current().policy);
  policy.filesystem.rules.push_back({.path_class = PathClass::kGuarded,
                                     .base = path,
                                     .text = path,
                                     .origin = {.file = "berm grant", .layer = INT32_MAX}});
  current_ = &editions_.emplace_back(policy);
}

void Rulebook::grant(const Allowance& allowance) {
  const std::lock_guard lock(mutex_);
  granted_.push_back(allowance);
  apply();
}

std::vector<Allowance> Rulebook::remember(std::vector<Allowance> allowances) {
  const std::lock_guard lock(mutex_);
  if (allowances == remembered_) return allowances;
  std::swap(allowances, remembered_);
  apply();
  return allowances;
}

void Rulebook::apply() {
  std::vector<Allowance> all = remembered_;
  all.insert(all.end(), granted_.begin(), granted_.end());
  Policy& policy = policies_.emplace_back(current().policy);
  apply_allowances(policy, std::move(all));
  current_ = &editions_.emplace_back(policy);
}

}  // namespace berm
