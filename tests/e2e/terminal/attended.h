#pragma once

#include "tests/harness/end_to_end.h"

namespace berm::test {

class Attended : public EndToEnd {
 protected:
  // The command line of an attended run, in the variant's mode and with the policy.
  Words attended(const Words& command, const Words& options = {}) const {
    Words line = wrapped(command, Words{"-q"} + options);
    line[1] = "start";
    return line;
  }

  Child attend(const std::string& script) const { return start_on_terminal(attended({"sh", "-c", script})); }
};

}  // namespace berm::test
