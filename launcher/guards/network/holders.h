#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <vector>

#include "launcher/guards/network/socket_table.h"

namespace berm {

bool holds_socket(pid_t pid, const SocketId& socket);

// Tells the sockets of the run from those outside it, by who has them open. A process whose descriptors
// cannot be listed, as when it has made itself undumpable, counts as outside. Thread-safe.
class SocketHolders {
 public:
  // A process of the run that has the socket open.
  std::optional<pid_t> holder_of(const SocketId& socket);

  // Whether there is a socket at all, and each belongs to the run.
  bool all_inside(const std::vector<SocketId>& sockets);

 private:
  bool is_inside(const SocketId& socket);

  std::atomic<pid_t> last_holder_ = 0;
  std::mutex mutex_;
  std::unordered_set<uint64_t> inside_;  // cookies
};

}  // namespace berm
