#pragma once

#include "launcher/base/processes/process.h"
#include "launcher/gate/gate.h"

namespace berm {

// A signal for a process that is no part of the run.
struct OutsideSignal {
  ProcessInfo target;
  int number = 0;
  bool to_group = false;  // the one that `target` leads
};

// Decides, which may wait for a person, and publishes. With no error in the ruling, it is to be sent.
Ruling review_signal(Gate& gate, Caller& caller, const OutsideSignal& wanted);

}  // namespace berm
