#pragma once

// The handlers of trapped calls, one for each Handling, and what they share.

#include <string>

#include "launcher/broker/path_locks.h"
#include "launcher/broker/trap.h"
#include "launcher/confine/cage.h"
#include "launcher/gate/run.h"

namespace berm {

struct Services {
  Run& run;
  Cage& cage;
  PathLocks locks;
};

Reply serve_file(Services& services, Trap& trap);
Reply serve_attributes(Services& services, Trap& trap);
Reply serve_socket(Services& services, Trap& trap);
Reply serve_exec(Services& services, Trap& trap);
Reply serve_signal(Services& services, Trap& trap);
Reply serve_other_process(Services& services, Trap& trap);

// Refuses what sealed mode allows under no policy, and says why.
Reply refuse_outright(Services& services, Trap& trap, const std::string& action, int error,
                      const std::string& reason, const std::string& advice);

// The answer when reading from the caller failed with this errno.
Reply refuse_unreadable(Services& services, Trap& trap, int error);

// What to tell a program that tries to build a sandbox of its own.
inline constexpr const char* kNestingAdvice =
    "Turn the program's own sandbox off, since berm stands in for it, or run berm with --mode preload.";

}  // namespace berm
