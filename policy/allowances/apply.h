#pragma once

// Allowances as rules of a policy.

#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// The Origin::file of those rules.
inline constexpr std::string_view kAllowanceOrigin = "berm allow";

// Makes these the policy's last layer, in place of any that it had. An allowance only ever widens: one for a
// path that is open already adds no rule. Those of kSet are for load_policy(), and are only listed.
void apply_allowances(Policy& policy, std::vector<Allowance> allowances);

// The file for which a program keeps this one beside it, as "a" is for "a.lock"; else the path itself. To
// allow writing a file is to allow these too.
std::string_view main_file_of(std::string_view path);

}  // namespace berm
