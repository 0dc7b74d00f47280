#pragma once

#include "launcher/gate/gate.h"

namespace berm {

// The kernel takes a short relative path at any depth, but tells nobody a real path longer than PATH_MAX.
inline Ruling refuse_too_deep(Gate& gate, Caller& caller) {
  return gate.refuse(
      gate.event_for(caller, Act::kCall),
      {.error = ENAMETOOLONG,
       .rule = RuleKey::kMode,
       .reason = "the file's real path is over 4,095 bytes long, so berm cannot match it to a rule.",
       .advice = "Ask the user to do this outside berm.",
       .firm = true});
}

}  // namespace berm
