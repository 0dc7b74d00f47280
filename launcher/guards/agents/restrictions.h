#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// What an agent's own sandbox would have forbidden beyond writing outside the workspace. Hosts and paths are
// spelled as in a policy.
struct Restrictions {
  std::optional<std::vector<std::string>> only_hosts;
  std::vector<std::string> denied_hosts;
  std::vector<std::string> hidden;
  std::vector<std::string> read_only;
  std::vector<std::string> hidden_variables;
};

// Adds them to the policy, with `source` as their origin, and returns a phrase for each kind that was added.
// They come from files that a clone may have brought, so they never allow what the policy does not. A policy
// with a network.only of its own keeps that list. Throws Error, and then changes nothing, for one that berm
// cannot express.
std::vector<std::string> impose(const Restrictions& restrictions, const std::string& source, Policy& policy);

}  // namespace berm
