#pragma once

#include <string>
#include <vector>

#include "launcher/base/events/event_bus.h"
#include "launcher/gate/ending.h"
#include "launcher/guards/agents/settings_watch.h"

namespace berm {

// What berm does for an agent that it knows, beyond that agent's preset. -q silences none of the warnings.
class AgentWatch : public Observer {
 public:
  // Prints what will go wrong with `command`.
  AgentWatch(const Policy& policy, const std::vector<std::string>& command);

  void end(Ending& ending);

  void observe(const Event& event) override;

 private:
  SettingsWatch settings_;
  const std::vector<std::string> warnings_;
};

}  // namespace berm
