#pragma once

#include "launcher/base/events/event_bus.h"
#include "launcher/gate/ending.h"
#include "launcher/guards/agents/settings_watch.h"
#include "launcher/guards/agents/wiring.h"

namespace berm {

// What berm does for an agent that it knows, beyond that agent's preset. -q silences none of the warnings.
class AgentWatch : public Observer {
 public:
  // Prints what will go wrong. `wiring` must outlive this.
  AgentWatch(const Policy& policy, const Wiring& wiring);

  void end(Ending& ending);

  void observe(const Event& event) override;

 private:
  SettingsWatch settings_;
  const Wiring& wiring_;
};

}  // namespace berm
