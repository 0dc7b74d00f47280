#pragma once

#include <vector>

#include "launcher/cli/listings/style.h"
#include "launcher/records/turns/turn_list.h"

namespace berm {

// What `berm turns` prints: the turns that changed something or were refused something, or with `all` each.
void print_turns(const RunRecord& run, const std::vector<Turn>& turns, bool all, ListingStyle style);

}  // namespace berm
