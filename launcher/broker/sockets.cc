// Trapped socket calls. The broker connects the caller's own socket to its own copy of the address.

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

#include "launcher/broker/file_request.h"
#include "launcher/broker/identity.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"

namespace berm {
namespace {

constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);

// The path in a unix address, or "".
std::string path_in(const Connect& connect) {
  if (connect.address.ss_family != AF_UNIX || connect.address_length <= kPathOffset) return "";
  const char* const path = reinterpret_cast<const char*>(&connect.address) + kPathOffset;
  return {path, strnlen(path, connect.address_length - kPathOffset)};
}

long with_unix_address(long number, int socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return -ENAMETOOLONG;
  path.copy(address.sun_path, path.size());
  return raw_syscall(number, socket, &address, sizeof address);
}

Reply bind_socket(Services& services, Trap& trap, int socket, const Connect& connect) {
  const std::string path = path_in(connect);
  if (path.empty()) {
    const AsCaller as_caller(trap);
    return Reply::result(raw_syscall(SYS_bind, socket, &connect.address, connect.address_length));
  }
  const FileRequest request{.call = {.verb = Verb::kMakeNode, .mode = S_IFSOCK},
                            .first = path,
                            .perform = [&](const Pinned& pinned) {
                              return with_unix_address(
                                  SYS_bind, socket, descriptor_path(pinned.parent.get()) + "/" + pinned.name);
                            }};
  const Reply reply = serve_request(services, trap, request);
  return reply.value == -EEXIST ? Reply::error(EADDRINUSE) : reply;
}

Reply connect_socket(Services& services, Trap& trap, int socket, Connect& connect) {
  Pinned pinned;
  if (const std::string path = path_in(connect); !path.empty()) {
    const AsCaller as_caller(trap);
    if (const int error = pin(trap, {.lookup = Lookup::kFollow}, path, 0, pinned); error != 0)
      return Reply::error(error);
    if (!pinned.file) return Reply::error(ENOENT);
    connect.socket_file = pinned.file.get();
  }
  if (const Ruling ruling = services.run.gate.connect(connect); ruling.error != 0) return trap.refuse(ruling);
  const AsCaller as_caller(trap);
  return Reply::result(trap.blocking([&] {
    return pinned.file ? with_unix_address(SYS_connect, socket, descriptor_path(pinned.file.get()))
                       : raw_syscall(SYS_connect, socket, &connect.address, connect.address_length);
  }));
}

}  // namespace

Reply serve_socket(Services& services, Trap& trap) {
  const long number = trap.syscall().number;
  if (number != SYS_connect && number != SYS_bind) return Reply::go_on();
  const Fd socket = trap.copy_descriptor(trap.int_argument(0));
  if (!socket) return refuse_unreadable(services, trap, errno);
  Connect connect{.caller = trap, .address_length = static_cast<socklen_t>(trap.argument(2))};
  if (connect.address_length > sizeof connect.address) return Reply::error(EINVAL);
  if (const int error = trap.read(trap.argument(1), &connect.address, connect.address_length); error != 0) {
    return refuse_unreadable(services, trap, error);
  }
  socklen_t size = sizeof connect.socket_type;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &connect.socket_type, &size) != 0)
    return Reply::error(errno);
  if (!trap.is_waiting()) return Reply::error(ESRCH);
  return number == SYS_bind ? bind_socket(services, trap, socket.get(), connect)
                            : connect_socket(services, trap, socket.get(), connect);
}

}  // namespace berm
