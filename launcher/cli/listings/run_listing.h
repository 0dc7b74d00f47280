#pragma once

#include <vector>

#include "launcher/cli/listings/style.h"
#include "launcher/records/journal/retention.h"

namespace berm {

// What `berm runs` prints.
void print_runs(const std::vector<RunRecord>& runs, ListingStyle style);

// What `berm gc` prints.
void print_collected(const std::vector<Collected>& collected, bool dry_run, ListingStyle style);

}  // namespace berm
