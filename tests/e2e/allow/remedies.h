#pragma once

#include <string>

#include "tests/harness/end_to_end.h"

namespace berm::test {

// The command in which the first refusal ends, or "".
inline std::string printed_command(const Result& result) {
  const Words refusals = result.refusals();
  if (refusals.empty() || !refusals[0].ends_with("`.")) return "";
  const std::string line = refusals[0].substr(0, refusals[0].size() - 2);
  return line.substr(line.rfind('`') + 1);
}

// As a user would, in another terminal and so in another directory.
inline Result paste(const Sandbox& sandbox, const std::string& command) {
  return sandbox.plain_shell("cd / && " + command);
}

}  // namespace berm::test
