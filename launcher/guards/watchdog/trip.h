#pragma once

// What the watchdog's rules have in common. A rule is a state machine that is told the time, does no I/O of
// its own and takes no lock.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/gate/request.h"

namespace berm {

// The moment at which a rule sees its loop.
struct Trip {
  RuleKey rule = RuleKey::kNone;
  std::string seen;  // a clause, already escaped
  std::string path;  // if it concerns one file

  Refusal refusal(std::string advice) const;
  Refusal question(std::string advice) const;
};

using Trips = std::vector<Trip>;

// A wait, rounded up: "40 seconds", "5 minutes".
std::string wait_text(uint64_t nanoseconds);

// The sum, which stays at the largest time if a policy gives a wait no end.
inline uint64_t later(uint64_t now, uint64_t wait) {
  return wait > UINT64_MAX - now ? UINT64_MAX : now + wait;
}

// Whether a change is to a guarded file's content or name. Directories and metadata are not edits.
bool is_edit(const Action& action);
inline bool is_guarded(const Target& target) { return target.match.path_class == PathClass::kGuarded; }

}  // namespace berm
