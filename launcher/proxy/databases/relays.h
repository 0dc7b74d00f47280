#pragma once

#include "launcher/proxy/databases/mysql/made.h"
#include "launcher/proxy/databases/opener.h"
#include "launcher/proxy/databases/postgres/past.h"
#include "launcher/proxy/databases/redis/keyspaces.h"
#include "policy/network/database_servers.h"

namespace berm {

// The relays for databases, and what they remember from one connection to the next. Thread-safe.
class DatabaseRelays {
 public:
  // Returns when the connection is over.
  void serve(DatabaseKind kind, Stream& client, Stream& server, SupervisorLine& supervisor, bool checks_tls);

 private:
  Opener opener_;
  postgres::Past postgres_;
  mysql::Made mysql_;
  redis::Keyspaces redis_;
};

}  // namespace berm
