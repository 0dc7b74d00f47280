#pragma once

// Which sockets berm can follow. Signal-safe.

#include <netinet/in.h>
#include <sys/socket.h>

namespace berm {

constexpr bool is_internet(int family) { return family == AF_INET || family == AF_INET6; }

// Whether a socket of this kind reaches only the machine itself, or what its connect and send calls name.
constexpr bool is_ordinary_socket(int family, int type, int protocol) {
  if (!is_internet(family)) return family == AF_UNIX || family == AF_NETLINK || family == AF_ALG;
  type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (type == SOCK_STREAM) return protocol == 0 || protocol == IPPROTO_TCP;
  return type == SOCK_DGRAM &&
         (protocol == 0 || protocol == IPPROTO_UDP || protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6);
}

// Multipath TCP adds paths that no call names. Programs take this answer as a kernel without it.
constexpr bool is_multipath(int family, int protocol) {
  return is_internet(family) && protocol == IPPROTO_MPTCP;
}

// Whether the address given to a send call chooses where the data goes. A connected socket ignores it.
constexpr bool send_uses_address(int family, int type, int flags) {
  if (is_internet(family) && type == SOCK_STREAM) return (flags & MSG_FASTOPEN) != 0;
  return family != AF_NETLINK && (family != AF_UNIX || type == SOCK_DGRAM);
}

// An IPv4 datagram is sent to an AF_UNSPEC address as if it were AF_INET.
constexpr sa_family_t family_sent_to(int socket_family, int type, sa_family_t named) {
  return socket_family == AF_INET && type != SOCK_STREAM && named == AF_UNSPEC ? AF_INET : named;
}

}  // namespace berm
