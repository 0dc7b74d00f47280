#pragma once

#include <string>

#include "launcher/cli/listings/style.h"
#include "launcher/records/journal/changes.h"

namespace berm {

// What `berm diff` prints. With `stat` there is a line for each file and no patch. Throws Error.
void print_changes(const RunRecord& run, const ChangeOptions& options, bool stat, ListingStyle style);

}  // namespace berm
