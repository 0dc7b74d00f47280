#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>

#include "shim/context.h"
#include "shim/conversation.h"
#include "shim/guard.h"
#include "shim/resolve.h"
#include "shim/sockets.h"

namespace berm::shim {
namespace {

long ask_supervisor(const Context& run, int fd, const void* address, socklen_t length) {
  int type = 0;
  socklen_t size = sizeof type;
  // The kernel will say what is wrong with these.
  if (is_wild(reinterpret_cast<uint64_t>(address)) || length > sizeof(sockaddr_storage) ||
      raw_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0) {
    return 0;
  }
  Conversation supervisor(*run.mailbox);
  if (supervisor.append({static_cast<const char*>(address), length})) supervisor.slot()->result = type;
  return supervisor.ask(Ask::kConnect);
}

long connect_socket(int fd, const sockaddr* address, socklen_t length) {
  const Context& run = context();
  const Syscall syscall = make_syscall(SYS_connect, fd, address, length);
  if (run.sealed()) return ask_broker(syscall, Cancel::kYes);
  const long refusal = run.preload() ? ask_supervisor(run, fd, address, length) : 0;
  return refusal != 0 ? refusal : perform(syscall, Cancel::kYes);
}

long bind_socket(int fd, const sockaddr* address, socklen_t length) {
  const Context& run = context();
  const Syscall syscall = make_syscall(SYS_bind, fd, address, length);
  if (run.sealed()) return ask_broker(syscall);
  constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);
  if (!run.preload() || is_wild(reinterpret_cast<uint64_t>(address)) || length <= kPathOffset ||
      length > sizeof(sockaddr_un) || address->sa_family != AF_UNIX || address->sa_data[0] == '\0') {
    return perform(syscall);
  }
  char path[sizeof(sockaddr_un)] = {};
  memcpy(path, reinterpret_cast<const char*>(address) + kPathOffset, length - kPathOffset);
  return guard_bind(syscall, path);
}

}  // namespace

bool guard_socket_call(const Syscall& syscall, long& result) {
  if (syscall.number != SYS_connect && syscall.number != SYS_bind) return false;
  result = (syscall.number == SYS_connect ? connect_socket : bind_socket)(
      static_cast<int>(syscall.arguments[0]), reinterpret_cast<const sockaddr*>(syscall.arguments[1]),
      static_cast<socklen_t>(syscall.arguments[2]));
  return true;
}

BERM_HOOK(int, connect, (int fd, const sockaddr* address, socklen_t length)) {
  return finish(connect_socket(fd, address, length));
}
BERM_ALIAS(__connect, connect);

BERM_HOOK(int, bind, (int fd, const sockaddr* address, socklen_t length)) {
  return finish(bind_socket(fd, address, length));
}

}  // namespace berm::shim
