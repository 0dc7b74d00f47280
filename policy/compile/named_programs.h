#pragma once

#include "policy/compile/draft.h"
#include "policy/compile/path_rules.h"

namespace berm {

// preset.read_only_if_named_in. Protecting ~/.bashrc or an agent's settings is of little use while the
// scripts that they run can change, so those are made read-only too, if they lie in the home directory.
void protect_named_programs(Draft& draft, PathRuleBuilder& builder);

}  // namespace berm
