#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// What to do about a workspace's berm.yaml that has not been trusted.
enum class IfUntrusted : uint8_t { kStop, kWarn, kTrust };

struct PolicyRequest {
  std::string workspace;               // a real path
  std::string file;                    // -p: a file or a preset; empty to look in the usual places
  std::vector<std::string> settings;   // each --set KEY=VALUE
  std::string program;                 // the wrapped program's name, which may add an agent's preset
  std::string state_directory;         // holds what is trusted; locked against reading and changing
  std::vector<std::string> own_files;  // berm and its library; locked against changing
  IfUntrusted if_untrusted = IfUntrusted::kStop;
  std::string default_preset = "standard";  // lies beneath a policy that names no whole preset
};

inline constexpr const char* kPolicyFileName = "berm.yaml";

// Finds, reads and merges the layers of a policy. Throws Error, with file:line:column where there is one.
Policy load_policy(const PolicyRequest& request);

}  // namespace berm
