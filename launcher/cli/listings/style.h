#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/runs/runs.h"

namespace berm {

struct ListingStyle {
  bool json = false;
  bool colour = false;

  // `code` is a terminal's, like "31" for red.
  std::string painted(const char* code, std::string_view text) const {
    return colour ? std::string("\033[").append(code).append("m").append(text).append("\033[0m")
                  : std::string(text);
  }
};

// The run that `berm diff` or `berm undo` was given. Throws Error.
RunRecord chosen_run(const std::string& id_or_prefix);

// The paths after "--", as the journal has them. A symlink in the workspace is not followed, since the run
// may have planted it.
std::vector<std::string> chosen_paths(const std::vector<std::string>& words, const RunRecord& run);

}  // namespace berm
