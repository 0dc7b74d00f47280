#pragma once

#include <string>

namespace berm {

// Runs `berm watch` until the person quits: for one run or, given "", for every run that is or becomes live.
void watch_runs(const std::string& run);

}  // namespace berm
