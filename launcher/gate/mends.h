#pragma once

// Works out the least that would let a refused call through, and whether the call was only a probe.

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/request.h"
#include "launcher/gate/rulebook.h"
#include "policy/engine/decide.h"

namespace berm {

// The policy's number, or a higher one that `berm allow --set` has given since; without what was granted.
uint64_t budget_limit(const Policy& policy, Budget budget);

// Whether a run that is under way follows this kSet allowance.
bool reaches_live_run(const Policy& policy, const Allowance& allowance);

// The refusal's mend in the form that can be remembered, if it has one.
std::optional<Allowance> lasting_mend(const Policy& policy, const Refusal& refusal);

// For a refusal whose rule says it all: a limit, a watchdog rule, an entry of approval.ask.
std::optional<Allowance> mend_by_rule(const Policy& policy, const Event& event, RuleKey rule);

// Whether the refusal is of those that no rule lifts but an allowance does, and that one is in force.
bool is_lifted(const Policy& policy, const Refusal& refusal);

// For what the engine refused. It reads the caller's arguments, which tell what the program was asked to work
// on from what it only came across. They are the caller's to choose, so they shape words and never a verdict.
// Thread-safe.
class Mender {
 public:
  explicit Mender(ProcessTable& processes) : processes_(processes) {}

  // Sets `mend` and `probe`; and `ask` for the one path that is a question, a new work tree.
  void complete(Refusal& refusal, const PathRules& rules, const Action& action, const Verdict& verdict,
                const Caller& caller);

 private:
  uint64_t foreseen_files(const Policy& policy, const Action& action, const Caller& caller);

  ProcessTable& processes_;

  std::mutex mutex_;
  uint64_t sized_process_ = 0;
  uint64_t sized_files_ = 0;
};

}  // namespace berm
