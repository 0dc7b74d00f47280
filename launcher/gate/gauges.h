#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "policy/engine/ledger.h"
#include "policy/model/rule_key.h"

namespace berm {

// How much of one budget is used.
struct Gauge {
  RuleKey key = RuleKey::kNone;
  uint64_t limit = 0;
  std::optional<uint64_t> used;  // none for a limit on each process or command

  uint64_t remaining() const { return used.value_or(0) < limit ? limit - used.value_or(0) : 0; }
};

// The two names of a budget.
constexpr RuleKey key_of(Budget budget) {
  constexpr RuleKey kKeys[kBudgetCount] = {
      RuleKey::kMaxFiles,   RuleKey::kMaxFilesPerProcess, RuleKey::kMaxFilesPerCommand,
      RuleKey::kMaxDeletes, RuleKey::kMaxAtRisk,          RuleKey::kMaxWrites,
      RuleKey::kMaxDepth};
  return kKeys[static_cast<unsigned>(budget)];
}
std::optional<Budget> budget_of(RuleKey key);

// One for each budget that has a limit.
std::vector<Gauge> gauges_of(const Limits& limits, const Ledger& ledger);

// What a budget of the whole run counts: "files", "deletes".
const char* unit_of(RuleKey budget);

}  // namespace berm
