#pragma once

#include <string>

#include "launcher/cli/listings/style.h"
#include "launcher/records/journal/changes.h"

namespace berm {

// What `berm diff` prints. With `stat` there is a line for each file and no patch. Returns the number of
// changes, those not shown included. Throws Error.
uint64_t print_changes(const RunRecord& run, const ChangeOptions& options, bool stat, ListingStyle style);

}  // namespace berm
