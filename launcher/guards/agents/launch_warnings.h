#pragma once

// What will go wrong when an agent starts as it was asked to:
//   - Its own sandbox needs mounts or namespaces, which a sealed run cannot have. Every command of the
//     model's then fails, and the agent still exits 0.
//   - Codex's terminal interface leaves the work to a server that all its sessions share.

#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// Each names its remedy. They follow from the command line (from the program's name on), berm's environment
// and the agent's settings.
std::vector<std::string> launch_warnings(const Policy& policy, const std::vector<std::string>& command);

}  // namespace berm
