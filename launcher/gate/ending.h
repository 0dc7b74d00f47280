#pragma once

#include <functional>
#include <string>
#include <vector>

namespace berm {

// How a run ended. Each part adds its word once every process is gone.
struct Ending {
  int exit_code = 0;
  std::string stop_reason;           // from StopRun, or empty
  std::vector<std::string> summary;  // lines for stderr, which -q leaves out
};

// Ends every process of the run; berm then prints `reason` and exits with `exit_code`. Any thread.
using StopRun = std::function<void(int exit_code, const std::string& reason)>;

}  // namespace berm
