#pragma once

#include "policy/compile/draft.h"
#include "policy/compile/path_rules.h"

namespace berm {

// Adds beneath every layer the presets that the policy's other keys call for: the APIs behind the approval
// kinds `purchase` and `send_email`, and the hosts and prices of models if it meters them.
void add_request_data(Draft& draft);

// Expands the files and commands of credentials.tokens, and hides the files. Throws Error.
void resolve_tokens(Draft& draft, PathRuleBuilder& builder, const Origin& lock);

}  // namespace berm
