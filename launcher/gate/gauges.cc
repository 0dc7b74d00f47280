#include "launcher/gate/gauges.h"

#include "policy/support/clock.h"

namespace berm {
namespace {

struct BudgetRow {
  RuleKey key;
  uint64_t Limits::*limit;
  Counter Ledger::*counter = nullptr;
  const char* unit = "files";
};

constexpr BudgetRow kBudgets[] = {
    {RuleKey::kMaxFiles, &Limits::max_files, &Ledger::files},
    {RuleKey::kMaxDeletes, &Limits::max_deletes, &Ledger::deletes, "deletes"},
    {RuleKey::kMaxAtRisk, &Limits::max_at_risk, &Ledger::at_risk, "files at risk"},
    {RuleKey::kMaxWrites, &Limits::max_writes, &Ledger::writes, "writes"},
    {RuleKey::kMaxFilesPerCommand, &Limits::max_files_per_command},
    {RuleKey::kMaxFilesPerProcess, &Limits::max_files_per_process},
};

}  // namespace

std::vector<Gauge> gauges_of(const Limits& limits, const Ledger& ledger) {
  // The ledger refills only when the next change is tried.
  const bool refilled = ledger.refill_due(monotonic_ns(), limits.refill_ns);
  std::vector<Gauge> gauges;
  for (const BudgetRow& row : kBudgets) {
    if (limits.*row.limit == kUnlimited) continue;
    Gauge gauge{row.key, ledger.with_grants(limits.*row.limit)};
    if (row.counter != nullptr) gauge.used = refilled ? 0 : (ledger.*row.counter).value(ledger.epoch());
    gauges.push_back(gauge);
  }
  return gauges;
}

const char* unit_of(RuleKey budget) {
  for (const BudgetRow& row : kBudgets) {
    if (row.key == budget) return row.unit;
  }
  return "";
}

}  // namespace berm
