#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"

namespace berm {

// The optional probes that were turned away without a word. If the command that made one fails, it may be the
// cause, and becomes the refusal that it would have been: once, since the next failure is likely the
// command's own. Thread-safe.
class PendingProbes {
 public:
  void add(const Event& refusal);
  // Takes those of one command, or of all. If it failed, returns the latest few that are news.
  std::vector<Event> take(std::optional<uint64_t> command, bool failed);

 private:
  std::mutex mutex_;
  std::deque<Event> pending_;
  std::set<std::string> told_;
};

}  // namespace berm
