#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <set>
#include <string>

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"

namespace berm {

// The control request that empties a run's outbox. The reply is {"text": take()}.
inline constexpr const char* kTakeRefusalsOp = "take_refusals";

// The refusals that the model has not been told of. Thread-safe.
class Outbox : public Observer {
 public:
  // Ignores what is not a refusal.
  void observe(const Event& event) override;
  // Answers `berm hook`.
  void serve(ControlServer& control);

  // The latest few, worded for a model, or "". None is given twice.
  std::string take();

 private:
  std::mutex mutex_;
  std::deque<std::string> waiting_;
  uint64_t dropped_ = 0;
  uint64_t halted_command_ = 0;
  std::set<std::string> own_targets_;
};

}  // namespace berm
