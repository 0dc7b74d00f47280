#pragma once

#include <optional>

#include "launcher/gate/request.h"
#include "policy/model/policy.h"

namespace berm {

// The narrowest entry of commands.allow that lets this exec through: the command with all its arguments, if a
// rule can say them. Failing that, `refusing`, the rule that stood in its way, or the program's name.
std::optional<Allowance> command_mend(const Policy& policy, const Exec& exec, const Rule* refusing = nullptr);

}  // namespace berm
