#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/watchdog/trip.h"
#include "policy/commands/git_command.h"
#include "policy/model/policy.h"

namespace berm {

// watchdog.git_reverts. It goes by command lines, and does not look at the repository.
class GitReverts {
 public:
  GitReverts(const Policy::Watchdog& limits, Trips& trips) : limits_(limits), trips_(trips) {}

  // `position` counts the commands so far.
  std::optional<Refusal> review(const GitCommand& git, uint64_t position, uint64_t now);
  void approved() { asks_until_ = 0; }

 private:
  struct Done {
    std::string text;
    uint64_t position = 0;
  };

  void note(const GitCommand& git, uint64_t position, uint64_t now);

  const Policy::Watchdog limits_;
  Trips& trips_;
  std::map<std::string, Done> done_;  // lately, by effect
  std::string branch_;                // the last that was switched to
  uint64_t reversals_ = 0;
  uint64_t asks_until_ = 0;
  Trip trip_;
};

}  // namespace berm
