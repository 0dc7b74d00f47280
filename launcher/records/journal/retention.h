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

enum class Dropped : uint8_t {
  kMiddleVersions,
  kVersions,  // its whole store
  kRun,       // its record and audit too
};

struct Collected {
  RunRecord run;
  Dropped what = Dropped::kVersions;
  uint64_t bytes = 0;
};

// An escaped sentence that says what was dropped for room.
std::string eviction_text(const Collected& collected);

// What ended runs hold, as far as it can be dropped to make room. Middle versions go first, largest first;
// then whole stores, oldest first.
class EndedStores {
 public:
  using Choice = std::function<bool(const RunRecord&)>;

  // Of the runs that are `counted`, all may go; of the others with `others_middles`, the middle versions.
  EndedStores(const Choice& counted, bool others_middles, bool dry_run = false);
  // As the run in this directory may have them: it counts its own workspace's runs and no other's.
  static EndedStores for_run(const std::string& run_directory, bool others_middles);

  uint64_t bytes() const { return bytes_; }
  uint64_t largest_middle() const { return middles_.empty() ? 0 : middles_.back().bytes; }
  // Each returns the bytes that it freed.
  uint64_t drop_largest_middle();
  uint64_t drop_stores(uint64_t bytes);
  void shrink_to(uint64_t allowed);

  std::vector<Collected> dropped() const;

 private:
  struct Held {
    RunRecord run;
    bool counted = false;
    uint64_t bytes = 0;
    uint64_t dropped_bytes = 0;
    bool store_dropped = false;
  };
  struct Middle {
    uint64_t bytes = 0;
    size_t held = 0;
    std::string name;
  };

  bool dry_run_;
  std::vector<Held> held_;       // oldest first
  std::vector<Middle> middles_;  // smallest first
  uint64_t bytes_ = 0;
};

// At most once a day: drops the stores that have outlived their run's undo.keep, then shrinks those of the
// current run's workspace. Returns what the second step dropped.
std::vector<Collected> sweep_daily(const RunRecord& current, uint64_t allowed);

// Removes each run that ended longer ago than `keep_ns` says for it, then shrinks the stores of the rest that
// are `counted` to `allowed` bytes. Throws Error.
std::vector<Collected> collect_runs(const std::function<uint64_t(const RunRecord&)>& keep_ns,
                                    const EndedStores::Choice& counted, uint64_t allowed, bool dry_run);

}  // namespace berm
