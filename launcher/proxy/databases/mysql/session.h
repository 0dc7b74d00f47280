#pragma once

#include "launcher/proxy/databases/mysql/made.h"
#include "launcher/proxy/databases/opener.h"

namespace berm::mysql {

// A whole connection to MySQL or MariaDB: the handshake, and then one command at a time.
void relay(const DatabaseConnection& connection, Made& made);

}  // namespace berm::mysql
