#pragma once

#include <string>

namespace berm {

// A short, commented berm.yaml for a workspace, from its languages, build directories and secret-looking
// files.
std::string starter_policy(const std::string& workspace);

}  // namespace berm
