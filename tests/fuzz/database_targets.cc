// What a client sends to a database, and what a user's config and a push hold.

#include <algorithm>

#include "launcher/guards/credentials/config_formats.h"
#include "launcher/proxy/databases/mysql/effects.h"
#include "launcher/proxy/databases/mysql/parameters.h"
#include "launcher/proxy/databases/postgres/statement.h"
#include "launcher/proxy/databases/postgres/wire.h"
#include "launcher/proxy/databases/redis/commands.h"
#include "policy/git/push_commands.h"
#include "policy/network/database_servers.h"
#include "policy/support/error.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

// A side that has received these bytes.
struct Received {
  explicit Received(std::string_view bytes) { stream.input = bytes; }

  Stream stream{Fd()};
  Side side{stream};
};

bool read_postgres(std::string_view input) {
  const std::string_view query = input.substr(0, input.find('\0'));
  size_t end = 0;
  for (const postgres::Statement& statement :
       postgres::statements_in(query, {.is_newer = input.size() % 2 == 0})) {
    require(statement.begin >= end && statement.end >= statement.begin && statement.end <= query.size(),
            "statements lie in order inside their query");
    end = statement.end;
  }
  try {
    const Received received(input);
    if (const std::string_view message = postgres::peek(received.side); !message.empty()) {
      postgres::field_of(message, 'C');
      postgres::columns_of(message);
    }
  } catch (const Hangup&) {  // NOLINT(bugprone-empty-catch): a query is seldom a message too
  }
  return true;
}

bool read_mysql(std::string_view input) {
  mysql::statements_in(input, input.size() % 2 == 0);
  mysql::Parameters parameters{.count = 2};
  try {
    const auto statements =
        mysql::statements_in("delete from t where a = ? and b = ?", true, parameters.literals(input, true));
    require(mysql::statements_in("delete from" + statements.at(0).effects.at(0).source, true).size() == 1,
            "no parameter ends its statement");
  } catch (const Hangup&) {  // NOLINT(bugprone-empty-catch): likewise
  }
  return true;
}

bool read_redis(std::string_view input) {
  Received client(input);
  try {
    while (const auto command = redis::take_command(client.side)) {
      Received server(redis::encoded(*command));
      require(redis::take_command(server.side) == command && server.side.unread().empty(),
              "the server reads what was judged");
      if (command->empty()) continue;
      redis::touches_of(command->front(), *command);
      redis::unforeseen_in(command->front(), *command);
      redis::read_script(command->back());
    }
  } catch (const Hangup&) {
    return false;
  }
  return true;
}

bool read_logins(std::string_view input) {
  const std::string text(input);
  const Disguise hide = [](const std::string&, const std::vector<std::string>&) { return "hidden"; };
  disguised_npmrc(text, hide);
  disguised_python_ini(text, hide);
  disguised_netrc(text, hide);
  servers_named_in({text});
  try {
    for (const RefUpdate& update : read_push_commands(input).value_or(std::vector<RefUpdate>()))
      require(!update.old_id.starts_with('-') && !update.new_id.starts_with('-'),
              "an id is no option of git's");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a config file is no push
  }
  return true;
}

}  // namespace

std::vector<Target> database_targets() {
  using namespace std::string_literals;
  const std::string id(40, 'a');
  return {
      {"postgres",
       read_postgres,
       {"begin; with d as (delete from t returning *) select f(1) from d; /* ; */ commit and chain",
        "copy t from stdin", "drop database \"a;b\"", "D\0\0\0\x0b\0\1\0\0\0\1x"s}},
      {"mysql",
       read_mysql,
       {"with c as (select 1) delete a, b.* from x.t as a join b on (a.i = '\\';'); /*!50000 drop table "
        "`a``b`, c */",
        "create procedure p() begin if 1 then delete from t; end if; end; alter table t drop column a, "
        "rename to u",
        "update t, u set t.a = ?, b = 1 where c; rename table a to b; prepare s from 'select 1'",
        "\x17\1\0\0\0\0\1\0\0\0\0\1\xfd\0\x0c\0\3a';\7\xe8\7\1\2\3\4\5"s}},
      {"redis",
       read_redis,
       {"*3\r\n$4\r\nmset\r\n$1\r\na\r\n$0\r\n\r\n", "eval \"redis.call('del', \\x41)\" '0'\r\n\nping\n"}},
      {"logins",
       read_logins,
       {"registry=https://u:p@example.org/\n//example.org/:_auth=\"dTpw${X}\"\n",
        "[a]\npassword: b\nrepository = http://example.org",
        "machine a login b password \"c \\\" d\"\nmacdef x\ny\n\ndefault",
        "URL='postgres://u@h:1,[::1]/d?port=2&socket=/s'",
        "0069" + id + " " + id + " refs/heads/a\0 atom0000"s}}};
}

}  // namespace berm::fuzz
