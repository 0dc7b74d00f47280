#pragma once

#include <string>

#include "policy/model/policy.h"

namespace berm {

// Whether env.deny keeps a variable from the program. Of the rules that match its name, the later layer wins,
// then the more specific rule, then deny.
bool hides_variable(const Policy::Env& rules, const std::string& name);

}  // namespace berm
