#pragma once

// What to do about a refusal. This is the only place that words it; the status, `berm why` and the agents'
// hooks repeat what the event carries.

#include <string>

#include "launcher/base/events/event.h"
#include "launcher/gate/request.h"
#include "policy/model/policy.h"

namespace berm {

// All escaped.
struct Advice {
  std::string text;     // whole sentences; the last ends in `command`
  std::string command;  // for the user's shell, from any directory, whether the run is live or has ended
  std::string lasting;  // a command whose effect is remembered; it may be the same
};

// The sentence that ends the message of a refusal in this run, and its commands. Empty if nothing mends it.
Advice mending_advice(const Policy& policy, const std::string& run, const Refusal& refusal);

// Puts it among the details of an event, and reads it back.
void attach_advice(Event& event, const Advice& advice, Probe probe);
Advice advice_of(const Event& event);
Probe probe_of(const Event& event);

}  // namespace berm
