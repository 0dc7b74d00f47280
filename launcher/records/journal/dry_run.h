#pragma once

#include "policy/model/policy.h"

namespace berm {

// Narrows a policy so that all which it lets a program do can be taken back: scratch paths are journalled,
// and the network is closed but for network.allow. Devices, berm's own paths and a known agent's state stay
// as they are, since putting back an old login token would sign the agent out. Throws Error if undo is off.
void narrow_for_dry_run(Policy& policy);

}  // namespace berm
