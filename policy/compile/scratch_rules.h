#pragma once

#include "policy/compile/draft.h"
#include "policy/compile/path_rules.h"
#include "policy/git/ignore.h"

namespace berm {

// Makes scratch of the directories at the workspace's top that belong to tools, so that Landlock can grant
// them at the start. Those further down are left to the Appraiser, since finding them would take a walk.
// `ignore` is null if the workspace has no repository; `top` is that of its work tree.
void add_scratch_rules(Draft& draft, GitIgnore* ignore, const std::string& top, PathRuleBuilder& builder);

}  // namespace berm
