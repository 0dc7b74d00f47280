#pragma once

// The rules about which commands are run and how they end.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "launcher/guards/watchdog/trip.h"
#include "policy/model/policy.h"

namespace berm {

// One run of a command.
struct Attempt {
  uint64_t number = 0;
  uint64_t signature = 0;  // the same for the same arguments in the same directory
  std::string text;        // for messages
};

// watchdog.repeated_failures.
class RepeatedFailures {
 public:
  RepeatedFailures(const Policy::Watchdog& limits, Trips& trips) : limits_(limits), trips_(trips) {}

  std::optional<Refusal> review(const Attempt& attempt, uint64_t now) const;
  void ended(const Attempt& attempt, int exit_code, uint64_t now);
  // `signature` is that of the command that made the change, to which its own output is no news.
  void changed(uint64_t signature);

 private:
  struct Streak {
    int exit_code = 0;
    uint64_t failures = 0;
    uint64_t refused_until = 0;
  };

  static Trip trip(const Attempt& attempt, const Streak& streak);

  const Policy::Watchdog limits_;
  Trips& trips_;
  std::unordered_map<uint64_t, Streak> streaks_;
};

// watchdog.test_flips.
class TestFlips {
 public:
  TestFlips(const Policy::Watchdog& limits, Trips& trips) : limit_(limits.test_flips), trips_(trips) {}

  bool blocks() const { return !blocked_.empty(); }
  std::optional<Refusal> review(const Action& action);
  // `signature` is that of the command that made the change, whose own output is not an edit to it.
  void changed(const Action& action, uint64_t signature);
  void ended(const Attempt& attempt, bool passed);

 private:
  struct Results {
    bool failing = false;
    uint64_t flips = 0;
    uint64_t since = 0;  // how many edits came before the pass that began the flips
  };
  struct Edit {
    uint64_t number = 0;
    uint64_t signature = 0;
  };

  const uint64_t limit_;
  Trips& trips_;
  std::unordered_map<uint64_t, Results> results_;  // of commands that have passed
  uint64_t edit_count_ = 0;
  std::map<std::string, Edit, std::less<>> edits_;  // the last of each file

  Trip trip_;
  uint64_t flipping_ = 0;
  std::set<std::string, std::less<>> blocked_;
  // The files made since, and whether each lifts the block: the temporary file of a blocked save does not.
  std::map<std::string, bool> new_files_;
};

// watchdog.repeated_sequences. A step is a command together with the agent's edits just before it.
class RepeatedSequences {
 public:
  RepeatedSequences(const Policy::Watchdog& limits, Trips& trips)
      : limit_(limits.repeated_sequences), trips_(trips) {}

  std::optional<Refusal> review(const Attempt& attempt, uint64_t step);
  void add(uint64_t step);
  void start_over();

 private:
  static constexpr size_t kLongest = 12;

  uint64_t step_before(size_t distance) const { return steps_[(count_ - distance) % kLongest]; }

  const uint64_t limit_;
  Trips& trips_;
  std::array<uint64_t, kLongest> steps_{};
  uint64_t count_ = 0;
  // By length: how many steps in a row have equalled the step that much earlier.
  std::array<uint64_t, kLongest + 1> echoes_{};
  bool tripped_ = false;
};

// watchdog.breaker and watchdog.supervise_after.
class Breaker {
 public:
  Breaker(const Policy::Watchdog& limits, Trips& trips) : limits_(limits), trips_(trips) {}

  // Until the recovery time has passed.
  std::optional<Refusal> halt(uint64_t now) const;
  // The same for a new command, which must also wait for a trial that is running.
  std::optional<Refusal> review(uint64_t now) const;
  std::optional<Refusal> supervision() const;

  void started(const Attempt& attempt, uint64_t now);
  // With no exit code, the command shows nothing either way.
  void ended(const Attempt& attempt, std::optional<int> exit_code, uint64_t now);

 private:
  Trip trip(RuleKey key) const;

  const Policy::Watchdog limits_;
  Trips& trips_;
  uint64_t failures_ = 0;  // in a row
  std::string last_;
  bool open_ = false;
  uint64_t recovers_at_ = 0;
  uint64_t trial_ = 0;
  uint64_t trial_until_ = 0;  // a server that never ends must not hold the place for ever
};

}  // namespace berm
