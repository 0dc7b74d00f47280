#pragma once

// How long, and how much, the runs that have ended may keep. A run that is live or is being undone is never
// touched.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"

namespace berm {

// The disk space that a run's journal and versions take.
uint64_t store_size(const RunRecord& run);

// Drops the stores of ended runs, oldest first, until the rest take at most `allowed` bytes. Returns what the
// rest take.
uint64_t shrink_ended_stores(uint64_t allowed);

// At most once a day: drops the stores that have outlived their run's undo.keep, then shrinks the rest.
void sweep_daily(const RunRecord& current, uint64_t allowed);

struct Collected {
  RunRecord run;
  bool whole = false;  // its record and audit too, not only its store
  uint64_t bytes = 0;  // of its store
};

// Removes each run that ended longer ago than `keep_ns` says for it, then shrinks the rest. Throws Error.
std::vector<Collected> collect_runs(const std::function<uint64_t(const RunRecord&)>& keep_ns,
                                    uint64_t allowed, bool dry_run);

}  // namespace berm
