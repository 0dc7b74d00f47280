#pragma once

#include "launcher/proxy/databases/opener.h"
#include "launcher/proxy/databases/redis/keyspaces.h"

namespace berm::redis {

// A whole connection. Commands are read, and replies are not: a refused command is replaced by one that the
// server answers with the refusal, which keeps every reply in its place.
void relay(const DatabaseConnection& connection, Keyspaces& keyspaces);

}  // namespace berm::redis
