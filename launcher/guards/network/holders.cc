#include "launcher/guards/network/holders.h"

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr size_t kMostRemembered = 65536;

}  // namespace

bool holds_socket(pid_t pid, const SocketId& socket) {
  const std::string link = "socket:[" + std::to_string(socket.inode) + "]";
  const std::string directory = proc_path(pid, "fd");
  const auto entries = list_directory(directory).value_or(std::vector<DirectoryEntry>());
  return std::any_of(entries.rbegin(), entries.rend(), [&](const DirectoryEntry& entry) {
    return read_link(join_path(directory, entry.name)) == link;
  });
}

std::optional<pid_t> SocketHolders::holder_of(const SocketId& socket) {
  Relay::about_to_block();
  const pid_t last = last_holder_;
  if (last != 0 && holds_socket(last, socket) && is_descendant(last, getpid())) return last;
  // A server that is turning into a daemon hands its socket to a child that the first list may lack.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::vector<pid_t> run = descendants_of(getpid());
    const auto holder =
        std::find_if(run.rbegin(), run.rend(), [&](pid_t pid) { return holds_socket(pid, socket); });
    if (holder != run.rend()) return last_holder_ = *holder;
  }
  return std::nullopt;
}

bool SocketHolders::is_inside(const SocketId& socket) {
  std::unique_lock lock(mutex_);
  if (inside_.contains(socket.cookie)) return true;
  lock.unlock();
  if (!holder_of(socket)) return false;
  lock.lock();
  if (inside_.size() >= kMostRemembered) inside_.clear();
  inside_.insert(socket.cookie);
  return true;
}

bool SocketHolders::all_inside(const std::vector<SocketId>& sockets) {
  return !sockets.empty() && std::all_of(sockets.begin(), sockets.end(),
                                         [this](const SocketId& socket) { return is_inside(socket); });
}

}  // namespace berm
