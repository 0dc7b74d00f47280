#pragma once

#include <string>
#include <vector>

#include "policy/engine/image.h"

namespace berm {

// The certificates that the user's programs trust, in PEM: the system's, and those that berm's own variables
// and the tools' settings name. With `out_of_reach`, only from files that a run under it cannot change.
std::string trusted_roots(const Image* out_of_reach = nullptr);

// Makes programs trust `certificate` as well as `roots`. Most of these variables replace what a program would
// trust, so they name a file in `directory` that has both. Throws Error.
void name_trust_bundle(std::vector<std::string>& environment, const std::string& directory,
                       const std::string& roots, const std::string& certificate);

}  // namespace berm
