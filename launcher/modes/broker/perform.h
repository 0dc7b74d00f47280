#pragma once

#include "launcher/modes/broker/file_request.h"
#include "launcher/modes/broker/pin.h"

namespace berm {

// Makes a call that has been allowed, on what was pinned, as the caller. Returns -errno on failure; an open
// returns the descriptor's number in the caller.
long perform(Services& services, Trap& trap, const FileRequest& request, const Action& action,
             const Pinned& first, const Pinned& second);

}  // namespace berm
