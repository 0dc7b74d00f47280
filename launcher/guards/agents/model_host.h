#pragma once

#include <string>
#include <string_view>

#include "policy/model/policy.h"

namespace berm {

// "host:port" of an http or https URL, or "".
std::string host_and_port(std::string_view url);

// The hosts and ports that variables such as ANTHROPIC_BASE_URL name.
std::vector<std::string> model_hosts_in_variables();

// Adds to network.allow the host of each variable that points the policy's agent at another model server,
// such as ANTHROPIC_BASE_URL. The rules rank as a preset's, so any `deny` of the user's wins.
void allow_model_hosts(Policy& policy);

}  // namespace berm
