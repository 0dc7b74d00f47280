#pragma once

// Unix sockets whose server starts programs for whoever connects, or types for them. To reach one is to leave
// the run, so berm never advises it.

#include <span>
#include <string>
#include <string_view>

#include "launcher/guards/network/socket_table.h"

namespace berm {

// By its real path or "@name".
bool takes_commands(std::string_view socket);
// By the name of the program that connects, or of one that holds any of `listeners`.
bool takes_commands(std::string_view client, const Receivers& listeners);

// Agents and prompts ask tmux about their terminal whenever $TMUX is set, and do as well with no answer.
bool only_asks_tmux(std::span<const std::string> argv);

// Displays, sound and message buses. Libraries look for these unasked, and go on without them.
bool belongs_to_desktop(std::string_view socket);

}  // namespace berm
