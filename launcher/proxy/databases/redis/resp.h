#pragma once

// Redis's protocol, as far as a client speaks it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/proxy/databases/side.h"

namespace berm::redis {

using Command = std::vector<std::string>;

// Takes a command, as an array or as a line, if the whole of it has come. It may be empty. Throws Hangup.
std::optional<Command> take_command(Side& client);

// berm sends what it has read, rather than the client's bytes, so that the server cannot read them otherwise.
std::string encoded(const Command& command);

}  // namespace berm::redis
