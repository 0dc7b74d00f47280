#pragma once

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/rulebook.h"
#include "policy/engine/ledger.h"

namespace berm {

// What only the user may do to a live run: `berm grant` and `berm stop`.
void serve_orders(ControlServer& control, Rulebook& rulebook, Ledger& ledger, EventBus& events,
                  const StopRun& stop);

}  // namespace berm
