#pragma once

#include <string>
#include <vector>

#include "tests/harness/end_to_end.h"

namespace berm::test {

// A shell script stands in for the agent. In it,
//   cmd SCRIPT        runs a command as agents do, and prints "ok" or "fail"
//   save FILE TEXT    is the agent's own edit through a temporary file, and prints the same
class AgentTest : public EndToEnd {
 protected:
  Words agent_command(const std::string& script) const;
  Result agent(const std::string& script, const Words& options = {}) const {
    return run(agent_command(script), options);
  }

  // The events of the last run that have this action, each as the values of `keys` joined by spaces.
  Words events(const std::string& action, const Words& keys) const;
};

}  // namespace berm::test
