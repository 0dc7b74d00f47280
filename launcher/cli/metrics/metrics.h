#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "launcher/base/events/details.h"
#include "launcher/base/events/event.h"

namespace berm {

// Counters over the audits of all runs in the state directory. They only ever go up in one object's life,
// even when runs are removed.
class Metrics {
 public:
  // Counts what has been stored since the last call. A run whose audit cannot be read is counted as such.
  void collect();
  void count(const Event& event);

  // In Prometheus's text format.
  std::string exposition() const;

 private:
  using Series = std::map<std::string, uint64_t>;  // by labels
  struct Progress {
    uint64_t seq = 0;
    bool complete = false;
  };

  std::map<std::string, Progress> progress_;  // by run
  uint64_t runs_ = 0;
  uint64_t live_ = 0;
  uint64_t unreadable_ = 0;
  Spent spent_;
  Series decisions_;
  Series budget_violations_;
  Series loops_;
  Series trips_;
  Series rejected_commands_;
};

}  // namespace berm
