#pragma once

#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

struct PolicyRequest {
  std::string workspace;               // a real path
  std::string file;                    // -p; empty to look in the usual places
  std::vector<std::string> settings;   // each --set KEY=VALUE
  std::string program;                 // the wrapped program's name, which may add an agent's preset
  std::string state_directory;         // holds what is trusted; locked against reading and changing
  std::vector<std::string> own_files;  // berm and its library; locked against changing
};

// Finds, reads and merges the layers of a policy. Throws Error, with file:line:column where there is one.
Policy load_policy(const PolicyRequest& request);

}  // namespace berm
