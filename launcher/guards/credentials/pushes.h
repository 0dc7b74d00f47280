#pragma once

#include <string>
#include <vector>

#include "launcher/gate/gate.h"
#include "policy/git/push_commands.h"

namespace berm {

// Judges a push by the updates that it sends, and records them. Deleting or rewriting a ref is held. "" means
// yes; otherwise a sentence that says why not. `caller` works in the repository that pushes.
std::string admit_push(Gate& gate, EventBus& events, Caller& caller, const std::string& remote,
                       const std::vector<RefUpdate>& updates);

}  // namespace berm
