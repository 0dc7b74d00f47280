#pragma once

#include "launcher/base/events/event_bus.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/gate.h"
#include "launcher/guards/resources/monitor.h"

namespace berm {

// The `resources` section: memory, CPU share, process count and the two time-outs.
class ResourceLimits : public Guard, public Observer {
 public:
  static bool are_set(const Policy::Resources& limits);

  // Before the program is forked.
  ResourceLimits(Gate& gate, const StopRun& stop);

  // In the program's own process. Throws Error.
  void enter() const { monitor_.enter(); }
  void start(pid_t child);
  void end() { monitor_.stop(); }

  std::optional<Refusal> review(Exec& exec) override;
  void observe(const Event& /*event*/) override { monitor_.note_activity(); }

 private:
  void report(const Excess& excess);

  Gate& gate_;
  pid_t child_ = 0;
  ResourceMonitor monitor_;
};

}  // namespace berm
