#pragma once

#include <string>

#include "launcher/gate/run.h"
#include "policy/model/policy.h"

namespace berm {

// Runs a program under a policy, from start to summary, and returns berm's exit code. `library` is the shim.
// Throws Error if the run cannot start.
int supervise(const RunOptions& options, Policy policy, const std::string& library);

}  // namespace berm
