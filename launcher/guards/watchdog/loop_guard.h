#pragma once

#include <mutex>

#include "launcher/base/events/event_bus.h"
#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "launcher/guards/watchdog/watchdog.h"

namespace berm {

// Feeds a run to the Watchdog, and publishes its trips.
class LoopGuard : public Guard, public Observer {
 public:
  LoopGuard(const Rulebook& rulebook, ProcessTable& processes, EventBus& events);

  // Whether processes must report their exits, because there is no other way to learn how a command ended.
  static bool needs_exit_reports(const Policy& policy);

  void command_ended(const CommandEnd& end);

  std::optional<Refusal> review(Exec& exec) override;
  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;
  void observe(const Event& event) override;

 private:
  void publish_trips(std::unique_lock<std::mutex>& lock, pid_t pid, uint64_t command);

  ProcessTable& processes_;
  EventBus& events_;
  std::mutex mutex_;
  Watchdog watchdog_;
};

}  // namespace berm
