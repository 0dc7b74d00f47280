#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"

namespace berm {

// The control request that empties a run's outbox. The reply is {"text": take()}.
inline constexpr const char* kTakeRefusalsOp = "take_refusals";

// What the model has not been told of: refusals, commands that were taken back, and actions that wait for a
// person. Thread-safe.
class Outbox : public Observer {
 public:
  void observe(const Event& event) override;
  // Answers `berm hook`.
  void serve(ControlServer& control);

  // The latest few, worded for a model, or "". None is given twice.
  std::string take();

 private:
  struct Item {
    std::string message;
    uint64_t command = 0;
    bool of_budget = false;
  };

  void add(Item item);

  std::mutex mutex_;
  std::deque<Item> waiting_;
  std::map<std::string, std::string> held_;  // by id
  uint64_t dropped_ = 0;
  uint64_t halted_command_ = 0;
  std::set<std::string> own_targets_;
};

}  // namespace berm
