#pragma once

// How an agent is started: as it was asked to be, or with what it needs under berm. Wiring goes through
// arguments, variables and files of the run's own, never through the user's settings.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/agents/preference_guard.h"
#include "policy/model/policy.h"

namespace berm {

struct Wiring {
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
  std::optional<PreferenceGuard::Options> preferences;
  bool prompt_hook = false;           // the agent will report each prompt
  std::string note;                   // what was done
  std::vector<std::string> warnings;  // what will go wrong, each with its remedy
  std::string farewell;               // for the summary
};

// Changes nothing, and only warns.
Wiring leave_unwired(const Policy& policy, const std::vector<std::string>& command);

// `berm_program` is the path that hooks call, and `directory` one to make for files that the agent must read.
// Where the agent's own sandbox is turned off, its restrictions join `policy`. Throws Error for a command
// that cannot work in a run.
Wiring wire_agent(Policy& policy, const std::vector<std::string>& command, const std::string& berm_program,
                  const std::string& directory);

}  // namespace berm
