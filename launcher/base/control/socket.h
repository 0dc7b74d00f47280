#pragma once

// Unix sockets in a run's directory, whose path may be longer than a socket address can hold.

#include <sys/types.h>

#include <optional>
#include <string>

#include "policy/support/fd.h"

namespace berm {

// Every supervisor has a thread of this name. Only a process itself can rename its threads, so a run cannot
// hide that it has one, and the name can be read where the rest of /proc/PID cannot.
inline constexpr const char* kSupervisorThread = "berm-control";

struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
  // Whether it is inside this or any other run. In sealed mode the broker makes a run's connections, so
  // `pid` is then a supervisor's own.
  bool inside = false;
};

// A non-blocking listener. Throws Error.
Fd listen_at(const std::string& directory, const std::string& name);

// A blocking connection, or none with errno set. Works from inside a run.
Fd connect_to(const std::string& directory, const std::string& name);

// Who made an accepted connection; nothing if it was another user. Whoever cannot be placed is inside.
std::optional<Peer> peer_of(int connection);

}  // namespace berm
