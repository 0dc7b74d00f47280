#pragma once

// The handlers of trapped calls, one for each Handling, and what they share.

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "launcher/gate/gate.h"
#include "launcher/modes/broker/path_locks.h"
#include "launcher/modes/broker/trap.h"
#include "launcher/modes/confine/cage.h"
#include "policy/engine/hash.h"
#include "policy/engine/plain_programs.h"

namespace berm {

// The last few files that were made with O_TMPFILE and then given a guarded name. Their descriptors never
// learn that name. Thread-safe.
class LinkedFiles {
 public:
  void remember(const struct stat& status) { keys_[next_++ % std::size(keys_)] = key_of(status); }
  bool holds(const struct stat& status) const {
    return std::count(std::begin(keys_), std::end(keys_), key_of(status)) != 0;
  }

 private:
  static uint64_t key_of(const struct stat& status) { return mix(status.st_dev, status.st_ino); }

  std::atomic<uint64_t> keys_[128] = {};
  std::atomic<size_t> next_ = 0;
};

struct Services {
  Gate& gate;
  Cage& cage;
  const std::string shared_file;  // the one file in berm's state that the shim reads
  const int shared_descriptor;    // of that file, for writing
  const std::string library;      // the shim, which the cage lets every program read
  const bool reviews_datagrams;
  PathLocks locks;
  LinkedFiles linked;
  PlainPrograms plain_programs;                    // the shared file has a copy
  std::atomic<bool> has_namespaces = false;        // a caller has been let set one up
  std::atomic<bool> has_rootless_callers = false;  // a chroot has been let through
};

Reply serve_file(Services& services, Trap& trap);
Reply serve_attributes(Services& services, Trap& trap);
Reply serve_socket(Services& services, Trap& trap);
Reply serve_exec(Services& services, Trap& trap);
Reply serve_signal(Services& services, Trap& trap);
Reply serve_other_process(Services& services, Trap& trap);

// Refuses what sealed mode allows under no policy, and says why.
Reply refuse_outright(Services& services, Trap& trap, Act act, int error, const std::string& reason,
                      const std::string& advice);

// The answer when reading from the caller, or pin(), failed with this error.
Reply refuse_unreadable(Services& services, Trap& trap, int error);

// What to tell a program that tries to build a sandbox of its own.
inline constexpr const char* kNestingAdvice =
    "Turn the program's own sandbox off, since berm stands in for it, or run berm with --mode preload.";

}  // namespace berm
