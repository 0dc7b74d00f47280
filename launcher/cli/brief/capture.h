#pragma once

#include <string>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// A command that has run with its output going to a log.
struct Capture {
  int exit_code = 0;  // as a shell reports it
  int signal = 0;     // what killed it, or 0
  std::string log_path;
  Fd log;
  int log_error = 0;  // why the log is incomplete, if it is
};

// Runs a command with stdout and stderr in a new file under $TMPDIR, and passes on the signals that would end
// this process. What the command leaves in the background goes on writing to the log. Throws Error.
Capture capture(const std::vector<std::string>& command);

}  // namespace berm
