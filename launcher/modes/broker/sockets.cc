// Trapped socket calls. The broker connects the caller's own socket to its own copy of the address.

#include <sys/un.h>
#include <sys/xattr.h>

#include <cstddef>
#include <cstring>

#include "launcher/base/processes/descriptors.h"
#include "launcher/modes/broker/file_request.h"
#include "launcher/modes/broker/identity.h"
#include "launcher/modes/broker/socket_call.h"
#include "policy/engine/raw_syscall.h"
#include "policy/engine/socket_kind.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);

// False if it is too long.
bool set_path(SocketAddress& address, const std::string& path) {
  if (path.size() >= sizeof sockaddr_un::sun_path) return false;
  address.storage = {.ss_family = AF_UNIX};
  path.copy(reinterpret_cast<char*>(&address.storage) + kPathOffset, path.size());
  address.length = sizeof(sockaddr_un);
  return true;
}

// The rules read 0.0.0.0 as loopback, but the kernel sends it to whichever address the socket is bound to.
void spell_out_loopback(sockaddr_storage& storage) {
  const in_addr_t loopback = htonl(INADDR_LOOPBACK);
  in_addr_t& v4 = reinterpret_cast<sockaddr_in&>(storage).sin_addr.s_addr;
  in6_addr& v6 = reinterpret_cast<sockaddr_in6&>(storage).sin6_addr;
  if (storage.ss_family == AF_INET && v4 == INADDR_ANY) v4 = loopback;
  if (storage.ss_family != AF_INET6) return;
  if (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr32[3] == INADDR_ANY) v6.s6_addr32[3] = loopback;
  if (IN6_IS_ADDR_UNSPECIFIED(&v6)) v6 = in6addr_loopback;
}

// A socket keeps the name that it was bound by, and programs hand that name to their clients. The real path
// leads to the pinned directory for as long as the broker holds its lock.
long bind_in_place(int socket, const std::string& given, const Pinned& pinned) {
  SocketAddress address;
  const bool by_own_name = given == pinned.name && has_own_directory() && fchdir(pinned.parent.get()) == 0;
  const bool fits = by_own_name
                        ? set_path(address, given)
                        : set_path(address, pinned.path) ||
                              set_path(address, join_path(descriptor_path(pinned.parent.get()), pinned.name));
  const long result = fits ? raw_syscall(SYS_bind, socket, &address.storage, address.length) : -ENAMETOOLONG;
  if (by_own_name) raw_syscall(SYS_chdir, "/");
  return result;
}

// Where the caller's socket cannot be copied, `act` is done to a new one, which then takes its place. Options
// that the caller had set are lost.
template <typename Act>
long on_new_socket(Trap& trap, const CallersSocket& theirs, Act act) {
  const Fd ours(socket(theirs.family, theirs.type | SOCK_CLOEXEC, 0));
  const std::optional<int> flags = ours ? flags_of_descriptor(trap.tid, trap.int_argument(0)) : std::nullopt;
  if (!flags) return -errno;
  if (const long result = act(ours.get()); result != 0) return result;
  fcntl(ours.get(), F_SETFL, *flags & O_NONBLOCK);
  return std::min(trap.inject(ours.get(), (*flags & O_CLOEXEC) != 0, trap.int_argument(0)), 0L);
}

// Binding reaches nothing, and makes at most a file, so it may continue wherever Landlock would allow that.
Reply bind_socket(Services& services, Trap& trap, const CallersSocket& socket) {
  SocketAddress address;
  if (socket.family != AF_UNIX || address.copy_from(trap, trap.argument(1), trap.int_argument(2)) != 0)
    return Reply::go_on();
  const std::string path = address.path();
  if (path.empty()) return Reply::go_on();
  bool granted = false;
  const FileRequest request{
      .call = {.verb = Verb::kMakeNode, .mode = S_IFSOCK},
      .first = path,
      .perform = [&](const Pinned& pinned) {
        granted = services.cage.grants().covers(parent_of(pinned.path), Grants::Access::kReadAndWrite);
        const auto bind_here = [&](int fd) { return bind_in_place(fd, path, pinned); };
        return granted ? 0 : socket.fd ? bind_here(socket.fd.get()) : on_new_socket(trap, socket, bind_here);
      }};
  const Reply reply = serve_request(services, trap, request);
  if (granted) return Reply::go_on();
  return reply.value == -EEXIST ? Reply::error(EADDRINUSE) : reply;
}

Reply connect_socket(Services& services, Trap& trap, const CallersSocket& socket) {
  SocketAddress address;
  if (const int error = address.copy_from(trap, trap.argument(1), trap.int_argument(2)); error != 0) {
    return refuse_unreadable(services, trap, error);
  }
  if (const auto refusal = clear_address(services, trap, socket, address)) return *refusal;
  const auto connect_one = [&](int fd) {
    return raw_syscall(SYS_connect, fd, &address.storage, address.length);
  };
  if (!socket.fd)
    return address.diverted ? Reply::result(on_new_socket(trap, socket, connect_one)) : Reply::go_on();
  const AsCaller as_caller(trap);
  const auto connect = [&] { return connect_one(socket.fd.get()); };
  return Reply::result(socket.type != SOCK_DGRAM && socket.blocks() ? trap.blocking(connect) : connect());
}

// Its arguments are all in registers, so what was judged is what continues.
Reply make_socket(Services& services, Trap& trap) {
  const int family = trap.int_argument(0);
  if (is_ordinary_socket(family, trap.int_argument(1), trap.int_argument(2))) return Reply::go_on();
  if (is_multipath(family, trap.int_argument(2))) return Reply::error(EPROTONOSUPPORT);
  if (family <= AF_UNSPEC || family > UINT16_MAX) return Reply::error(EAFNOSUPPORT);
  Connect connect{.caller = trap,
                  .address = {.ss_family = static_cast<sa_family_t>(family)},
                  .address_length = sizeof(sa_family_t),
                  .socket_type = SOCK_RAW};
  const Ruling ruling = services.gate.connect(connect);
  return ruling.error != 0 ? trap.refuse(ruling) : Reply::go_on();
}

// By the name that the kernel gives its protocol, such as "TCPv6" or "UNIX-STREAM". Returns 0 or an errno.
int describe_socket(const Trap& trap, CallersSocket& socket) {
  const Fd pinned = pin_descriptor(trap.tid, trap.int_argument(0));
  if (!pinned) return errno;
  char text[32] = {};
  if (getxattr(descriptor_path(pinned.get()).c_str(), "system.sockprotoname", text, sizeof text - 1) < 0)
    return ENOTSOCK;
  const std::string_view name = text;
  socket.family = name.starts_with("UNIX") ? AF_UNIX
                  : name == "NETLINK"      ? AF_NETLINK
                  : name.ends_with("v6")   ? AF_INET6
                                           : AF_INET;
  socket.type = name.starts_with("TCP") || name == "UNIX-STREAM" ? SOCK_STREAM : SOCK_DGRAM;
  return 0;
}

// Returns 0 or an errno.
int copy_socket(const Trap& trap, CallersSocket& socket) {
  if (!can_copy_descriptors()) return describe_socket(trap, socket);
  socket.fd = trap.copy_descriptor(trap.int_argument(0));
  socklen_t size = sizeof(int);
  const bool known = socket.fd &&
                     getsockopt(socket.fd.get(), SOL_SOCKET, SO_DOMAIN, &socket.family, &size) == 0 &&
                     getsockopt(socket.fd.get(), SOL_SOCKET, SO_TYPE, &socket.type, &size) == 0;
  return known ? 0 : errno;
}

}  // namespace

bool CallersSocket::blocks() const { return (fcntl(fd.get(), F_GETFL) & O_NONBLOCK) == 0; }

int SocketAddress::copy_from(const Trap& trap, uint64_t pointer, socklen_t size) {
  length = size;
  return size > sizeof storage ? EINVAL : trap.read(pointer, &storage, size);
}

std::string SocketAddress::path() const {
  if (storage.ss_family != AF_UNIX || length <= kPathOffset || length > sizeof(sockaddr_un)) return "";
  const char* const path = reinterpret_cast<const char*>(&storage) + kPathOffset;
  return {path, strnlen(path, length - kPathOffset)};
}

std::optional<Reply> clear_address(Services& services, Trap& trap, const CallersSocket& socket,
                                   SocketAddress& address) {
  if (address.storage.ss_family == AF_UNIX && address.length > sizeof(sockaddr_un))
    return Reply::error(EINVAL);
  if (const std::string path = address.path(); !path.empty()) {
    const AsCaller as_caller(trap);
    if (const int error = pin(trap, {.lookup = Lookup::kFollow}, path, 0, address.pinned); error != 0)
      return refuse_unreadable(services, trap, error);
    if (!address.pinned.file) return Reply::error(ENOENT);
  }
  if (!trap.is_waiting()) return Reply::error(ESRCH);
  Connect connect{.caller = trap,
                  .address = address.storage,
                  .address_length = address.length,
                  .socket_type = socket.type,
                  .socket_file = address.pinned.file.get()};
  if (const Ruling ruling = services.gate.connect(connect); ruling.error != 0) return trap.refuse(ruling);
  if (connect.diverted) {
    address.storage = connect.address;
    address.length = connect.address_length;
    address.diverted = true;
    return std::nullopt;
  }
  if (address.pinned.file) set_path(address, descriptor_path(address.pinned.file.get()));
  if (services.reviews_datagrams) spell_out_loopback(address.storage);
  return std::nullopt;
}

Reply serve_socket(Services& services, Trap& trap) {
  const long number = trap.syscall().number;
  if (number == SYS_socket) return make_socket(services, trap);
  CallersSocket socket;
  const int error = copy_socket(trap, socket);
  if (number == SYS_bind) return error != 0 ? Reply::go_on() : bind_socket(services, trap, socket);
  // Where a send is only checked, a caller that cannot be read need not be refused.
  const int flags = trap.int_argument(number == SYS_sendmsg ? 2 : 3);
  if (error == EPERM && number != SYS_connect && !must_send_itself(services, flags)) return Reply::go_on();
  if (error != 0) return refuse_unreadable(services, trap, error);
  return number == SYS_connect ? connect_socket(services, trap, socket) : serve_send(services, trap, socket);
}

}  // namespace berm
