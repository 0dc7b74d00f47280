#include "policy/environment/variable_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

namespace berm {
namespace {

using Rank = std::optional<std::pair<int, size_t>>;

Rank best_match(const std::vector<Rule>& rules, const std::string& name) {
  Rank best;
  for (const Rule& rule : rules) {
    if (fnmatch(rule.text.c_str(), name.c_str(), FNM_NOESCAPE) != 0) continue;
    const auto stars = static_cast<size_t>(std::count(rule.text.begin(), rule.text.end(), '*'));
    best = std::max(best, Rank({rule.origin.layer, rule.text == name ? SIZE_MAX : rule.text.size() - stars}));
  }
  return best;
}

}  // namespace

bool hides_variable(const Policy::Env& rules, const std::string& name) {
  const Rank denied = best_match(rules.deny, name);
  return denied && denied >= best_match(rules.allow, name);
}

}  // namespace berm
