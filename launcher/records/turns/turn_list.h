#pragma once

// A run's turns, as its audit and its undos tell them.

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/base/events/details.h"
#include "launcher/base/runs/runs.h"

namespace berm {

struct Turn {
  uint64_t number = 0;  // 0 is what came before the first prompt
  uint64_t seq = 0;     // of the event that began it; 0 for turn 0
  uint64_t until = 0;   // of the event that began the next; 0 for the last
  uint64_t time_ns = 0;
  std::string prompt;   // escaped; empty if the turn began with an Enter
  std::string command;  // escaped; the first that it started
  uint64_t files = 0;
  uint64_t refusals = 0;
  Spent spend;
  // Whether it changed or lost anything of the user's. Filling a cache and refreshing git's index do not
  // count, nor does a command that was rolled back.
  bool changed = false;
  bool taken_back = false;  // all of that
};

// Every turn, in order, so that a turn's number is its index. It waits a moment for the audit to reach event
// `up_to`. Throws Error.
std::vector<Turn> read_turns(const RunRecord& run, uint64_t up_to);
// The same, for all that has happened in a run that may be going. From outside the run.
std::vector<Turn> read_turns(const RunRecord& run);

// These throw Error if there is none.
const Turn& turn_numbered(const std::vector<Turn>& turns, uint64_t number, const RunRecord& run);
const Turn& last_changed_turn(const std::vector<Turn>& turns, const RunRecord& run);

// Its prompt or, without one, the command that it ran.
std::string turn_subject(const Turn& turn);
// `turn 3 ("fix the parser")`.
std::string turn_title(const Turn& turn);

}  // namespace berm
