#pragma once

// An agent's own sandbox needs mounts or namespaces, which a sealed run cannot have. Every command of the
// model's then fails, and the agent still exits 0.

#include <optional>
#include <string>

#include "launcher/guards/agents/command_line.h"
#include "launcher/guards/agents/restrictions.h"

namespace berm {

struct OwnSandbox {
  std::string remedy;  // how a person turns it off, without a full stop
  // None if berm cannot turn it off, or cannot do its work.
  std::optional<Restrictions> restrictions;
};

// Nothing if the command line, berm's environment and the agent's settings leave it off.
std::optional<OwnSandbox> own_sandbox(const std::string& agent, const CommandLine& line,
                                      const std::string& workspace);

}  // namespace berm
