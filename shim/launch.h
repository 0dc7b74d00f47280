#pragma once

#include <string_view>

namespace berm::shim {

// For a process that has the shim but no run: starts the same program again under `berm run` with `policy`.
// Returns if the process is berm itself, or, with a warning, if `policy` is null.
void launch(const char* policy, char* const* environment);

// Prints a line and exits as berm does when it fails.
[[noreturn]] void give_up(std::string_view line);

}  // namespace berm::shim
