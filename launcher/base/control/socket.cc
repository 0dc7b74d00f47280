#include "launcher/base/control/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Inside a run the shim refuses every open in the state directory, through syscall() too. The kernel does
// not: an O_PATH descriptor gives no access, and Landlock ignores it.
Fd pin_without_libc(const char* directory) {
  const long result = raw_syscall(SYS_openat, AT_FDCWD, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (result < 0) errno = static_cast<int>(-result);
  return Fd(result < 0 ? -1 : static_cast<int>(result));
}

// Calls bind or connect on a new socket.
Fd attach(int (*call)(int, const sockaddr*, socklen_t), int flags, const std::string& directory,
          const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string path = join_path(directory, name);
  Fd pinned;
  if (path.size() >= sizeof address.sun_path) {
    pinned = pin_without_libc(directory.c_str());
    if (!pinned) return {};
    path = join_path(descriptor_path(pinned.get()), name);
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!fd || call(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return fd;
}

// Nothing if the process is gone.
std::optional<bool> is_supervisor(const ProcessInfo& process) {
  if (process.threads == 1) return false;
  const std::string tasks = proc_path(process.pid, "task");
  const auto threads = list_directory(tasks);
  if (!threads) return std::nullopt;
  const std::string mark = std::string(kSupervisorThread) + "\n";
  return std::any_of(threads->begin(), threads->end(), [&](const DirectoryEntry& thread) {
    return read_file(tasks + "/" + thread.name + "/comm") == mark;
  });
}

// Nothing if a process on the way up went away.
std::optional<bool> has_supervisor(pid_t pid) {
  uint64_t child_started = UINT64_MAX;
  while (pid != getpid()) {
    const auto process = process_info(pid);
    // A parent that is younger than its child is a stranger who was given the dead parent's number.
    if (!process || process->start_time > child_started) return std::nullopt;
    const auto supervises = is_supervisor(*process);
    if (!supervises || *supervises) return supervises;
    if (process->parent == 0) return false;
    child_started = process->start_time;
    pid = process->parent;
  }
  return true;
}

// Whether the process that connected has exited, so that its number may be another's by now.
bool has_exited(int connection) {
  constexpr int kPeerPidfd = 77;  // SO_PEERPIDFD, from Linux 6.5
  int descriptor = -1;
  socklen_t size = sizeof descriptor;
  if (getsockopt(connection, SOL_SOCKET, kPeerPidfd, &descriptor, &size) != 0) return errno != ENOPROTOOPT;
  const Fd process(descriptor);
  pollfd exit{.fd = process.get(), .events = POLLIN};
  return poll(&exit, 1, 0) != 0;
}

}  // namespace

Fd listen_at(const std::string& directory, const std::string& name) {
  Fd fd = attach(bind, SOCK_NONBLOCK, directory, name);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0)
    throw_errno("cannot listen on " + escaped(join_path(directory, name)));
  return fd;
}

Fd connect_to(const std::string& directory, const std::string& name) {
  return attach(connect, 0, directory, name);
}

std::optional<Peer> peer_of(int connection) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
  if (credentials.uid != geteuid()) return std::nullopt;
  std::optional<bool> inside;
  for (int attempt = 0; attempt < 4 && !inside; ++attempt) inside = has_supervisor(credentials.pid);
  return Peer{.pid = credentials.pid,
              .uid = credentials.uid,
              .inside = inside.value_or(true) || has_exited(connection)};
}

}  // namespace berm
