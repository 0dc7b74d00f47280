#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "launcher/base/events/event.h"

namespace berm {

// A command, or (with number 0) what the agent itself did between the starts of two commands.
struct CommandSpan {
  uint64_t number = 0;
  std::vector<std::string> argv;
  std::optional<int> exit_code;
  uint64_t first_ns = 0;
  uint64_t last_ns = 0;
};

// Sorts a run's events into spans, in the order in which those began.
class CommandSpans {
 public:
  // Returns the index of the event's span.
  size_t add(const Event& event);
  const std::vector<CommandSpan>& all() const { return spans_; }

 private:
  std::vector<CommandSpan> spans_;
  std::unordered_map<uint64_t, size_t> by_number_;
};

}  // namespace berm
