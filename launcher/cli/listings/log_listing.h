#pragma once

// What `berm log` prints.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/base/runs/runs.h"

namespace berm {

// An event must meet every condition, and one entry of each list that is not empty.
struct LogFilter {
  // Makes the paths real. Throws Error for a verdict that does not exist.
  void prepare();
  bool admits(const Event& event) const;
  // Whether it picks events by what they are, and not just by when they came.
  bool is_selective() const;

  bool denied = false;
  std::vector<std::string> actions;
  std::vector<std::string> verdicts;
  std::vector<std::string> rules;
  std::vector<std::string> paths;
  std::optional<uint64_t> command;
  std::optional<uint64_t> turn;
  uint64_t after = 0;
};

struct LogStyle {
  bool json = false;
  bool colour = false;
};

// With `follow`, until the run ends or nobody reads the output any more.
void print_log(const RunRecord& run, const LogFilter& filter, LogStyle style, bool follow);
void print_highlights(const RunRecord& run, const LogFilter& filter, LogStyle style, bool follow);
void print_log_by_command(const RunRecord& run, const LogFilter& filter, LogStyle style);

}  // namespace berm
