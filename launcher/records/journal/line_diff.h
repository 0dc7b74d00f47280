#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berm {

struct LineDiff {
  std::string hunks;  // unified, with three lines of context; each starts at its "@@" line
  uint64_t added = 0;
  uint64_t removed = 0;
};

// Always correct, and minimal unless that would take too long: the stretch between the first and the last
// change is then shown as replaced.
LineDiff diff_lines(std::string_view before, std::string_view after);

}  // namespace berm
