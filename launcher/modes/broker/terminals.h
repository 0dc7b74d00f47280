#pragma once

// An attended run is kept from every terminal but berm's pty and those that it makes itself. Landlock cannot
// tell these from the rest of /dev/pts, so it grants none of them, and the broker opens them.

#include <optional>

#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"

namespace berm {

// The refusal, if `file` is a terminal that the run must not reach.
std::optional<Reply> refuse_other_terminal(Services& services, Trap& trap, Act act, const Pinned& file);

// TIOCGPTPEER, which opens the other end of a pty.
Reply serve_terminal_peer(Services& services, Trap& trap);

}  // namespace berm
