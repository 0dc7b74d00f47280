#pragma once

// What the kernel's sock_diag interface says of the sockets in this network namespace.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "policy/network/address.h"

namespace berm {

struct SocketId {
  uint64_t inode = 0;   // as in /proc/PID/fd
  uint64_t cookie = 0;  // never given to another socket
};

// Every socket that might take a connection or datagram. Nothing if the kernel will not say.
using Receivers = std::optional<std::vector<SocketId>>;

// `protocol` is IPPROTO_TCP or IPPROTO_UDP.
Receivers receivers_at(const Endpoint& endpoint, int protocol);
// `file` is a descriptor of a socket file, which may be O_PATH.
Receivers receivers_at_file(int file);
// Whether its server gave the file this last name, so that it has not been renamed or linked to it since.
bool was_bound_as(int file, std::string_view name);
// `name` is the whole of an abstract address, with its leading NUL.
Receivers receivers_named(std::string_view name);

// The far end of an accepted TCP connection over IPv4 loopback.
std::optional<SocketId> other_end_of(int connection);

}  // namespace berm
