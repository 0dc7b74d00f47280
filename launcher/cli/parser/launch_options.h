#pragma once

// The options that `berm run` and `berm start` share, and the way from them to a run.

#include <string>

#include "launcher/cli/parser/policy_options.h"
#include "launcher/supervisor/supervisor.h"

namespace berm {

struct LaunchOptions {
  explicit LaunchOptions(bool attended);

  // Adds the options, and the command after them.
  void declare(Arguments& arguments);

  // Checks that a run can start here, and enters the directory that -C names. Throws Error.
  Policy prepare();

  // Runs the command to its end, and returns berm's exit code.
  int launch(Policy loaded) const;

  PolicyOptions policy;
  RunOptions run;
  std::vector<std::string> max_cost;
};

}  // namespace berm
