#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/git/config.h"

namespace berm {

// The first key that differs between two configs and is not known to be harmless. A harmless key can make
// git run no program, read no further config and push nothing by force.
std::optional<std::string> harmful_difference(const std::vector<GitConfigEntry>& before,
                                              const std::vector<GitConfigEntry>& after, bool is_submodule);

}  // namespace berm
