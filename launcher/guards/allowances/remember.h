#pragma once

// Changing what is remembered for a workspace, from a command or from a supervisor. All throw Error.

#include <cstdint>
#include <string>
#include <vector>

#include "policy/allowances/store.h"
#include "policy/engine/ledger.h"

namespace berm {

// The request with which a live run is told to read its store again.
inline constexpr const char* kAllowancesOp = "read_allowances";

// The most that one `berm grant --files` adds.
inline constexpr uint64_t kMostGranted = 1'000'000'000;

// What it lets a run do, escaped: "may read /home/me/.aws".
std::string effect_of(const Allowance& allowance);

// A setting replaces an earlier one of its key, and those for processes that have ended are dropped.
void remember(const AllowanceStore& store, const std::vector<Allowance>& allowances);

// Has each live run of the store's workspace read it again, and returns a line about each.
std::vector<std::string> tell_live_runs(const AllowanceStore& store);

// Moves to the ledger what `berm grant` left for the workspace's next run, which this one then is.
void take_grants(const std::string& workspace, const std::vector<Allowance>& loaded, Ledger& ledger);

}  // namespace berm
