#pragma once

// The `home` preset. Its rules fill the gap that the others leave in the home directory, and part of them
// depends on what this home directory holds.

#include <vector>

#include "policy/compile/draft.h"
#include "policy/compile/path_rules.h"

namespace berm {

// Removes the preset's rules from the draft, before a PathRuleBuilder takes the rest.
std::vector<PathRule> take_home_rules(Draft& draft);

// Adds those that no other rule contradicts. Then makes read-only what is on PATH, what git is configured to
// run, checkouts, settings that are present, and the symlinks that lead to anything protected.
void add_home_rules(const std::vector<PathRule>& written, Draft& draft, PathRuleBuilder& builder);

}  // namespace berm
