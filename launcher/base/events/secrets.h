#pragma once

// Keeps credentials out of what berm stores and shows. It goes by shape: well-known tokens, passwords in
// URLs, authorization headers, and the values of options and variables with names like PASSWORD. Masking
// twice changes nothing more, and takes time in proportion to the input.

#include <string>
#include <string_view>
#include <vector>

namespace berm {

inline constexpr std::string_view kMask = "***";

// Also looks inside arguments that are scripts, as after `sh -c`.
std::vector<std::string> mask_secrets(std::vector<std::string> argv);

// The same for a shell script or a command line.
std::string mask_text(std::string_view text);

}  // namespace berm
