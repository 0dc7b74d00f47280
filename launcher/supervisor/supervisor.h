#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "policy/model/policy.h"

namespace berm {

struct RunOptions {
  std::vector<std::string> command;
  std::string program;  // the file to start, if it is not to be looked up from command[0]
  std::string report;   // --report
  bool observe = false;
  bool dry_run = false;
  bool quiet = false;
  bool attended = false;     // `berm start`
  std::string hook_program;  // berm's own path, if a known agent is to be wired up
  bool prompt_hook = false;  // the agent was given a hook that reports each prompt
  // Undoes a dry run as it ends, and says whether all was restored.
  std::function<bool(const RunRecord&)> take_back;
};

// Where berm-proxy is, given where the shim is.
std::string proxy_beside(const std::string& library);

// Runs a program under a policy, from start to summary, and returns berm's exit code. `library` is the shim.
// Throws if the run cannot start, and it then leaves no record; or if it cannot be wound up, and it then
// keeps all that it has recorded.
int supervise(const RunOptions& options, Policy policy, const std::string& library);

}  // namespace berm
