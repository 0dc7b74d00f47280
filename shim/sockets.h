#pragma once

#include "policy/engine/file_call.h"

namespace berm::shim {

// Makes a socket call, if the policy lets it happen. False if the call is not one that the shim judges.
bool guard_socket_call(const Syscall& syscall, long& result);

}  // namespace berm::shim
