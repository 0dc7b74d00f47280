#pragma once

// The `commands` section of a policy, applied to a program and its arguments.

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "policy/commands/pattern.h"
#include "policy/commands/reading.h"
#include "policy/model/policy.h"
#include "policy/model/rule_key.h"

namespace berm {

// What is wrong with the text of a rule in `commands` or `budget.exempt`, already escaped; or "".
std::string command_rule_problem(std::string_view text);

// Whether a rule of `commands.allow` can lift any other rule.
bool command_allow_excepts(const Policy::Commands& commands, const Rule& allow);

struct CommandVerdict {
  enum class Kind : uint8_t { kAllow, kAsk, kDeny };

  Kind kind = Kind::kAllow;
  RuleKey key = RuleKey::kNone;  // if nothing spoke of it
  const Rule* rule = nullptr;    // null if it was refused by `only` or `shell`
};

// Thread-safe. The policy must outlive it.
class CommandJudge {
 public:
  explicit CommandJudge(const Policy& policy);

  // If a rule may concern an interpreter, this reads the file's "#!" line.
  // A program that is `vouched` for, such as the one that the user told berm to run, need not be in `only`,
  // and may be a shell script under `shell: false`.
  CommandVerdict judge(const Invocation& invocation, bool vouched = false) const;

 private:
  struct Entry {
    CommandVerdict::Kind kind;
    const Rule* rule;
    CommandPattern pattern;

    bool outranks(const Entry& other) const;
  };
  struct Finding {
    const Entry* restriction = nullptr;  // the highest that stands
    const Entry* exception = nullptr;    // the highest `allow`
  };

  bool concerns(std::string_view name) const;
  // Unless the candidate `is_local`, only presets restrict it.
  Finding examine(Candidate& candidate, bool is_local = true) const;
  const Entry* restriction_behind(const Invocation& invocation) const;
  const Entry* listed(Candidate& candidate) const;

  const Policy::Commands& commands_;
  std::vector<Entry> entries_;
  std::vector<Entry> only_;
  int only_layer_ = 0;
  int shell_layer_ = 0;
  std::unordered_set<std::string_view> names_;
  bool concerns_all_ = false;
  bool reads_scripts_ = false;
};

}  // namespace berm
