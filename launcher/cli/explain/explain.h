#pragma once

// What a run would say to one action at its start, worked out by the code that a run uses.

#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/cli/explain/price.h"
#include "policy/image/strength.h"
#include "policy/model/policy.h"

namespace berm {

struct Explanation {
  std::string action;
  std::string target;  // a real path, a command line, or a host; escaped
  Outcome verdict = Outcome::kAllowed;
  std::optional<PathClass> path_class;
  std::string key;    // the policy key that decided; empty if none has a say
  std::string entry;  // the entry of that key, as written
  std::optional<Origin> origin;
  Strength strength = Strength::kAdvisory;
  std::string note;  // escaped
  std::optional<Price> price;
};

// `action` is read, write, delete, exec, connect or request. Each target gets an explanation, but that the
// targets of exec are one command's words unless the first is a whole command line. Relative paths start at
// `directory`. Throws Error.
std::vector<Explanation> explain(const Policy& policy, const std::string& directory,
                                 const std::string& action, const std::vector<std::string>& targets);

// Whether a target of exec is a whole command line, as opposed to a program.
bool is_command_line(const std::string& target);

std::string explanation_text(const Explanation& explanation, const Policy& policy, bool colour);

}  // namespace berm
