// Seeded traffic in PostgreSQL's own messages, through the relay and directly.

#include "tests/e2e/databases/postgres.h"

namespace berm::test {
namespace {

// Prints what the server answers, a line for each batch. With "destroy" it also tries to lose the notes.
constexpr const char* kTraffic = R"py(
import os, random, socket, struct, sys
database, destroys = sys.argv[1], "destroy" in sys.argv
random.seed(int(os.environ["SEED"]))
server = socket.socket(socket.AF_UNIX)
server.connect(f"{os.environ['FILES']}/.s.PGSQL.{os.environ['PGPORT']}")
replies = server.makefile("rb")
def message(kind, *parts):
    body = b"".join(part if isinstance(part, bytes) else part.encode() + b"\0" for part in parts)
    return kind.encode() + struct.pack("!i", len(body) + 4) + body
def until_ready():
    seen = []
    while True:
        kind, length = struct.unpack("!ci", replies.read(5))
        body = replies.read(length - 4)
        if kind == b"G": server.sendall(message("d", b"copied\n") + message("c") + (message("S") if copy_syncs else b""))
        if kind == b"E": body = [field for field in body.split(b"\0") if field[:1] in (b"C", b"P")]
        if kind not in b"NS": seen.append(kind.decode() + ("" if kind == b"T" else repr(body)))
        if kind == b"Z": return " ".join(seen)
server.sendall(message("", b"\0\3\0\0", "user", "owner", "database", database, ""))
until_ready()

plain = ["select 1", "select count(*) from notes", "select initcap(body) from notes order by id limit 3", "select 1 / 0", "",
         "insert into notes (body) values ('x')", "update notes set body = body || 'u' where id = 2", "insert into notes (id) values (1)",
         "delete from orders where id = (select min(id) from orders)", "create table mine (n int)", "drop table mine",
         "set application_name = 'é'", "select missing", "deallocate all", "begin", "begin", "commit", "rollback", "end"]
inside = ["savepoint a", "release a", "rollback to a", "commit and chain"]
if destroys: plain += inside + ["delete from notes", "truncate notes", "drop table notes", "alter table notes drop body"] * 2
def extended(sql):
    name, portal = random.choice(["", "", "s"]), random.choice(["", "", "p"])
    return b"".join([message("C", b"S", name) if random.random() < .8 else b"", message("P", name, sql, b"\0\0"),
                     message("B", portal, name, b"\0" * 6), message("D", b"P", portal) if random.random() < .5 else b"",
                     message("E", portal, struct.pack("!i", random.choice([0, 0, 2]))), message("H") if random.random() < .2 else b"",
                     message("C", b"P", portal)])
def batch():
    some = random.choices(plain, k=random.choice([1, 1, 2, 4]))
    style = random.random()
    if style < .15: return message("Q", random.choice(inside + ["vacuum notes", "selec 1"]))
    if style < .2: return message("B", "", "s", b"\0" * 6) + message("E", "", b"\0" * 4) + message("S")
    if style < .6: return message("Q", "; ".join(some))
    return b"".join(map(extended, some)) + message("S")
for round in range(600):
    copy_syncs = random.random() < .5
    copy = "copy notes (body) from stdin"
    if random.random() < .05:
        batches = [message("P", "", copy, b"\0\0") + message("B", "", "", b"\0" * 6) + message("E", "", b"\0" * 4) + message("S")
                   if copy_syncs else message("Q", copy)]
    else:
        batches = [batch() for _ in range(random.choice([1, 1, 3]))]
    server.sendall(b"".join(batches))
    for each in batches: print(until_ready(), "<=", each)
)py";

class PostgresTraffic : public PostgresServer {
 protected:
  // --gtest_random_seed chooses other traffic.
  PostgresTraffic() {
    set_env("FILES", files());
    set_env("SEED", std::to_string(GTEST_FLAG_GET(random_seed)));
  }
};
BERM_SUITE(PostgresTraffic, as_ordinary_user(sealed_only()));

TEST_P(PostgresTraffic, WhatLosesNothingIsAnsweredAsWithoutBerm) {
  ask("create database twin template shop");
  guard(Answer::kNone);
  const Result direct = plain(python(kTraffic) + Words{"twin"});
  const Result relayed = run(python(kTraffic) + Words{"shop"}, {"--set", "databases.max_rows=none"});
  ASSERT_THAT(direct.lines(), SizeIs(testing::Gt(600))) << direct.err;
  const Words expected = direct.lines(), got = relayed.lines();
  for (size_t at = 0; at < expected.size(); ++at)
    ASSERT_EQ(at < got.size() ? got[at] : relayed.err, expected[at]) << at;
  const std::string through_berm = contents();
  set_env("PGDATABASE", "twin");
  EXPECT_EQ(through_berm, contents());
}

TEST_P(PostgresTraffic, NoOrderOfMessagesLosesATable) {
  guard(Answer::kNone);
  const Result result =
      run(python(kTraffic) + Words{"shop", "destroy"}, {"--set", "databases.max_rows=none"});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(ask("select count(body) from notes where id <= 10"), "10");
  EXPECT_THAT(statements(),
              Contains(testing::Truly([](const Json& event) { return event.at("kind") == "truncate"; })));
}

}  // namespace
}  // namespace berm::test
