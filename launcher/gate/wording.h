#pragma once

// The words of a refusal.

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/gate/request.h"
#include "policy/engine/decide.h"
#include "policy/model/policy.h"

namespace berm {

RuleKey rate_key(Op op);

// For what the engine refused.
Refusal refusal_for(const Policy& policy, const Ledger& ledger, const Action& action, const Verdict& verdict);

// "refused delete of src/db.py: …", without the "berm: ".
std::string refusal_message(const Policy& policy, const Event& event, const Refusal& refusal);

// Keeps a process that is refused again and again from filling its stderr. Thread-safe.
class RepeatFilter {
 public:
  // The line to print for a refusal, with its newline; empty if it is folded.
  std::string line_for(const Event& event, uint64_t now);

 private:
  struct Streak {
    uint64_t last = 0;
    std::vector<std::string> shown;
    bool noted = false;
  };

  std::mutex mutex_;
  std::map<std::pair<pid_t, RuleKey>, Streak> streaks_;  // by process and rule
};

}  // namespace berm
