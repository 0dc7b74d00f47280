#pragma once

#include <sys/types.h>

#include <cstdint>

#include "policy/network/database_servers.h"

namespace berm {

// Whether the data of the server that is process `pid` was all made after `since_ns`. Each of these servers
// works in its data directory. False if that cannot be told.
bool serves_new_data(DatabaseKind kind, pid_t pid, uint64_t since_ns);

}  // namespace berm
