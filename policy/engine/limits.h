#pragma once

#include <cstdint>

namespace berm {

inline constexpr uint64_t kUnlimited = UINT64_MAX;

// At most `count` in each `period_ns`, in bursts of up to `count`.
struct Rate {
  uint64_t count = kUnlimited;
  uint64_t period_ns = 0;

  bool limited() const { return count != kUnlimited; }
};

// The limits that a person can raise while a run is live.
enum class Budget : uint8_t {
  kFiles,
  kFilesPerProcess,
  kFilesPerCommand,
  kDeletes,
  kAtRisk,
  kWrites,
  kDepth
};
inline constexpr unsigned kBudgetCount = static_cast<unsigned>(Budget::kDepth) + 1;

// The numbers of a policy that the engine enforces.
struct Limits {
  uint64_t max_files = kUnlimited;
  uint64_t max_files_per_process = kUnlimited;
  uint64_t max_files_per_command = kUnlimited;
  uint64_t max_deletes = kUnlimited;
  uint64_t max_writes = kUnlimited;
  uint64_t max_at_risk = kUnlimited;
  uint64_t refill_ns = kUnlimited;
  uint64_t max_file_size = kUnlimited;
  Rate changes;
  Rate execs;
  Rate connects;
  bool rate_denies = false;    // rate.on_exceed: deny
  bool keep_existing = false;  // filesystem.existing: keep
};

}  // namespace berm
