#pragma once

#include <sys/socket.h>

#include "policy/engine/file_call.h"

namespace berm::shim {

// Makes a socket call, if the policy lets it happen. False if the call is not one that the shim judges.
bool guard_socket_call(const Syscall& syscall, long& result);

// Where a connection must go instead, unless `length` is 0.
struct Diversion {
  sockaddr_storage address;
  socklen_t length = 0;
};

// Preload mode: whether a socket of this type may reach the address. Returns -errno, or 0 for yes.
long ask_to_reach(int type, const void* address, socklen_t length, Diversion* diversion = nullptr);

}  // namespace berm::shim
