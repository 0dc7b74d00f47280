#pragma once

#include <functional>

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/rulebook.h"
#include "launcher/modes/confine/cage.h"
#include "policy/engine/ledger.h"

namespace berm {

// What only the user may do to a live run: `berm grant` and `berm stop`.
void serve_orders(ControlServer& control, Rulebook& rulebook, Ledger& ledger, EventBus& events,
                  const StopRun& stop);

// Reads the workspace's allowances again when `berm allow` has changed them, and then calls `changed`. `cage`
// is null in preload mode.
void serve_allowances(ControlServer& control, Rulebook& rulebook, Ledger& ledger, EventBus& events,
                      const Cage* cage, std::function<void()> changed);

}  // namespace berm
