#pragma once

// The JSON that the `berm policy` commands print. Names and paths in it are escaped().

#include <string>

#include "launcher/cli/explain/explain.h"
#include "policy/model/policy.h"

namespace berm {

// Each of these is one line.
std::string check_json(const Policy& policy);
std::string policy_json(const Policy& policy);
std::string explanation_json(const Explanation& explanation);
// {"`name`": "`text`", …}, for a command with little to say.
std::string record_json(const std::vector<std::pair<std::string, std::string>>& members);

// A JSON Schema of the policy file, for editors. It checks names and shapes; the loader checks the rest.
std::string policy_schema();

}  // namespace berm
