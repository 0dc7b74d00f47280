#pragma once

#include "launcher/proxy/databases/opener.h"
#include "launcher/proxy/databases/postgres/past.h"

namespace berm::postgres {

// A whole connection: TLS, logging in, learning what the database held before the run, and then the session.
void relay(const DatabaseConnection& connection, Past& past);

}  // namespace berm::postgres
