#include "launcher/proxy/databases/relays.h"

#include "launcher/proxy/databases/mysql/session.h"
#include "launcher/proxy/databases/postgres/startup.h"
#include "launcher/proxy/databases/redis/session.h"

namespace berm {

void DatabaseRelays::serve(DatabaseKind kind, Stream& client, Stream& server, SupervisorLine& supervisor,
                           bool checks_tls) {
  Sides sides{Side(client), Side(server)};
  Judge judge(supervisor);
  const DatabaseConnection connection{sides, judge, opener_, checks_tls};
  switch (kind) {
    case DatabaseKind::kPostgres:
      postgres::relay(connection, postgres_);
      break;
    case DatabaseKind::kMysql:
      mysql::relay(connection, mysql_);
      break;
    case DatabaseKind::kRedis:
      redis::relay(connection, redis_);
      break;
  }
  // The server first, since it may hold locks until it sees the end.
  sides.server.tidy();
  server.shut();
  sides.client.tidy();
  client.linger();
}

}  // namespace berm
