#pragma once

// Agents' own sandboxes need mounts or namespaces, which a sealed run cannot have. Every command of the
// model's then fails, and the agent still exits 0.

#include <string>
#include <vector>

namespace berm {

// A warning that says how to turn the sandbox off, if the command line (from the program's name on), berm's
// environment or the agent's settings turn it on. Otherwise "".
std::string own_sandbox_warning(const std::string& agent, const std::vector<std::string>& command,
                                const std::string& workspace);

}  // namespace berm
