#pragma once

#include "policy/model/policy.h"

namespace berm {

// Adds to network.allow the host of each variable that points the policy's agent at another model server,
// such as ANTHROPIC_BASE_URL. The rules rank as a preset's, so any `deny` of the user's wins.
void allow_model_hosts(Policy& policy);

}  // namespace berm
