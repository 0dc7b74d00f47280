#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "launcher/cli/listings/style.h"
#include "launcher/records/journal/undo.h"

namespace berm {

// What `berm undo` prints: a line for each path on stdout, and the outcome on stderr.
void print_undo(const RunRecord& run, const UndoReport& report, bool dry_run, ListingStyle style);

// For UndoOptions::progress. It writes to stderr, and only once a second has passed.
std::function<void(size_t done, size_t total)> undo_progress();

}  // namespace berm
