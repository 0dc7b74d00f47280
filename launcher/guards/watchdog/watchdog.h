#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "launcher/base/processes/command.h"
#include "launcher/guards/watchdog/command_loops.h"
#include "launcher/guards/watchdog/file_loops.h"
#include "launcher/guards/watchdog/git_reverts.h"
#include "launcher/guards/watchdog/trip.h"
#include "policy/model/policy.h"

namespace berm {

// Whether any rule is on, and whether one of them goes by exit codes.
bool is_enabled(const Policy::Watchdog& limits);
bool needs_exit_codes(const Policy::Watchdog& limits);

// Puts the events of a run to every rule of the `watchdog` section. Not thread-safe.
class Watchdog {
 public:
  // All that it knows of the world beyond the events.
  struct Senses {
    std::function<uint64_t()> now;
    FileLoops::Fingerprint fingerprint;
    std::function<bool(const Caller&)> runs_git;
    std::function<bool(std::string_view path)> is_temp;  // by filesystem.temp
  };

  // A program about to start.
  struct Launch {
    const Command* command = nullptr;  // null for the agent's own
    std::string_view path;             // as it was named
    const std::vector<std::string>& argv;
    bool is_berm = false;
  };

  // A known agent runs git for its own ends, outside any command; those runs are left alone.
  Watchdog(const Policy::Watchdog& limits, bool known_agent, Senses senses);

  std::optional<Refusal> review(const Launch& launch);
  std::optional<Refusal> review(const Action& action, const Caller& caller, const Command* command);
  // What became of a refusal by one of these rules: a person, or --observe, may have let it pass.
  void answered(RuleKey rule, uint64_t command, bool passed);

  void changed(const Action& action, pid_t pid, bool by_git);
  void ended(const CommandEnd& end);

  Trips take_trips() { return std::exchange(trips_, {}); }

 private:
  enum class Phase : uint8_t { kUnseen, kWaiting, kAdmitted, kNeverAdmitted };
  struct Running {
    Attempt attempt;
    uint64_t step = 0;
    bool only_berm = false;  // its script starts nothing else
    bool counts = true;      // false once it was refused anything, or asked berm something
    std::optional<Refusal> question;
    bool rejected = false;
  };

  Phase& phase_of(uint64_t number);
  Running* running(const Command& command);
  std::optional<Refusal> review_command(const Command& command);
  void admit(Running& command);
  std::optional<Refusal> review_change(const Action& action, const Caller& caller, const Command* command);
  uint64_t signature_of(uint64_t command) const;
  std::optional<Refusal> review_git(const Launch& launch);
  bool needs_supervision(const Action& action) const;

  const bool known_agent_;
  const bool judges_commands_;
  const Senses senses_;
  Trips trips_;
  FileLoops files_;
  RepeatedFailures failures_;
  TestFlips flips_;
  RepeatedSequences sequences_;
  Breaker breaker_;
  GitReverts git_;

  std::vector<Phase> phases_;  // by number
  std::unordered_map<uint64_t, Running> running_;
  Attempt last_ended_;  // its last change may be reported after its end
  uint64_t commands_started_ = 0;
  uint64_t loose_git_runs_ = 0;
  std::set<uint64_t> own_edits_;  // hashes of the paths that the agent saved since the last command
};

}  // namespace berm
