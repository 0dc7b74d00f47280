#include "launcher/gate/gauges.h"

#include "policy/support/clock.h"

namespace berm {
namespace {

struct BudgetRow {
  Budget budget;
  uint64_t Limits::*limit;
  Counter Ledger::*counter = nullptr;
  const char* unit = "files";
};

constexpr BudgetRow kBudgets[] = {
    {Budget::kFiles, &Limits::max_files, &Ledger::files},
    {Budget::kDeletes, &Limits::max_deletes, &Ledger::deletes, "deletes"},
    {Budget::kAtRisk, &Limits::max_at_risk, &Ledger::at_risk, "files at risk"},
    {Budget::kWrites, &Limits::max_writes, &Ledger::writes, "writes"},
    {Budget::kFilesPerCommand, &Limits::max_files_per_command},
    {Budget::kFilesPerProcess, &Limits::max_files_per_process},
};

}  // namespace

std::optional<Budget> budget_of(RuleKey key) {
  for (unsigned index = 0; index < kBudgetCount; ++index) {
    if (key_of(static_cast<Budget>(index)) == key) return static_cast<Budget>(index);
  }
  return std::nullopt;
}

std::vector<Gauge> gauges_of(const Limits& limits, const Ledger& ledger) {
  // The ledger refills only when the next change is tried.
  const bool refilled = ledger.refill_due(monotonic_ns(), limits.refill_ns);
  std::vector<Gauge> gauges;
  for (const BudgetRow& row : kBudgets) {
    if (limits.*row.limit == kUnlimited) continue;
    Gauge gauge{key_of(row.budget), ledger.with_grants(row.budget, limits.*row.limit)};
    if (row.counter != nullptr) gauge.used = refilled ? 0 : (ledger.*row.counter).value(ledger.epoch());
    gauges.push_back(gauge);
  }
  return gauges;
}

const char* unit_of(RuleKey budget) {
  for (const BudgetRow& row : kBudgets) {
    if (key_of(row.budget) == budget) return row.unit;
  }
  return "";
}

}  // namespace berm
