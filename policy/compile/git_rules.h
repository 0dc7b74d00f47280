#pragma once

#include <optional>

#include "policy/compile/draft.h"
#include "policy/compile/path_rules.h"
#include "policy/git/layout.h"

namespace berm {

// Adds the path rules that a preset derives from the workspace's repository, or from the one that
// `git init` would make there.
void add_git_rules(Draft& draft, const std::optional<GitLayout>& repository, PathRuleBuilder& builder);

}  // namespace berm
