#include "tests/e2e/databases/server.h"

namespace berm::test {
namespace {

// Database 0 has 500 keys, key:0 and on. It wants a password.
class Redis : public DatabaseServerTest {
 protected:
  void SetUp() override {
    DatabaseServerTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    make_certificate();
    serve({"redis-server",
           "--port",
           port,
           "--bind",
           "127.0.0.1",
           "--unixsocket",
           files() + "/socket",
           "--dir",
           files(),
           "--save",
           "",
           "--requirepass",
           "dummy",
           "--enable-debug-command",
           "yes",
           "--tls-port",
           tls_port,
           "--tls-cert-file",
           files() + "/cert.pem",
           "--tls-key-file",
           files() + "/key.pem",
           "--tls-auth-clients",
           "no"});
    set_env("REDISCLI_AUTH", "dummy");
    set_env("PORT", port);
    ASSERT_THAT(plain(cli({"debug", "populate", "500"})), Prints("OK"));
  }

  Words cli(const Words& command) const { return Words{"redis-cli", "-p", port} + command; }
  std::string size() const { return plain(cli({"dbsize"})).answers(); }
  static Words client(const std::string& program) {
    return python(
        "import os, redis\ndb = redis.Redis('127.0.0.1', int(os.environ['PORT']), password='dummy')\n" +
        program);
  }

  const std::string tls_port = free_port();
};
BERM_SUITE(Redis, as_ordinary_user(both_modes()));

TEST_P(Redis, AFlushIsRefusedOnEveryWayIn) {
  guard("redis", Answer::kNone);
  const Words with_tls = {"--set", "databases.servers=[\"redis://localhost:" + tls_port + "\"]"};
  for (const Words& way : {Words{}, Words{"-s", files() + "/socket"}, Words{"-3"}, Words{"-n", "3"},
                           Words{"-p", tls_port, "--tls", "--insecure"}})
    EXPECT_THAT(run(cli(way + Words{"FlushAll"}), with_tls), Prints("flushes database 0, with 500 keys"));
  EXPECT_THAT(run(cli({"-p", tls_port, "--tls", "--cacert", files() + "/cert.pem", "flushall"}), with_tls),
              Refuses("cannot read"));
  EXPECT_THAT(run(cli({"eval", "return redis.call('flushall')", "0"})), Prints("cannot read"));
  EXPECT_THAT(run_shell("redis-cli -p $PORT --scan | xargs redis-cli -p $PORT del"),
              Prints("deletes 500 keys"));
  EXPECT_THAT(run(client(R"(
import socket
line = socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
line.sendall(b'auth dummy\r\n"flush\\x64b"\r\nping\r\nquit\r\n')
print(line.makefile().read())
print(db.pipeline(False).get("key:1").flushdb().get("key:2").execute(False))
try: db.pipeline().set("half", 1).flushdb().execute()
except redis.RedisError: print("aborted", db.exists("half"))
)")),
              AllOf(Prints("+OK\n-NOPERM berm: refused"), Prints("+PONG"),
                    Prints("[b'value:1', NoPermissionError"), Prints("b'value:2']"), Prints("aborted 0")));
  EXPECT_EQ(size(), "500");
  guard("redis", Answer::kYes);
  EXPECT_THAT(run(cli({"flushdb"})), Prints("OK"));
  EXPECT_EQ(size(), "0");
}

TEST_P(Redis, OrdinaryWorkNeverAsks) {
  guard("redis", Answer::kNo);
  const std::string work = R"(
many = db.pipeline(False)
for n in range(2000): many.set(f"new:{n}", n).set(f"new:{n}", 0).lpush(f"list:{n}", n).delete(f"new:{n}", f"list:{n}", f"never:{n}")
assert many.execute()[-1] == 2
for n in range(300): db.set("key:1", n)
for n in range(3):
    with db.lock("lock"): pass
news = db.pubsub(); news.subscribe("news"); news.get_message(timeout=30); db.publish("news", "hello")
print(news.get_message(timeout=30)["data"])
other = redis.Redis("127.0.0.1", int(os.environ["PORT"]), 5, "dummy")
other.mset({n: n for n in range(500)}); other.flushdb()
)";
  ASSERT_THAT(plain(client(work)), Exits(0));  // so that the server has the lock's scripts already
  EXPECT_THAT(run(client(work)), AllOf(Succeeds(), Prints("hello")));
  EXPECT_EQ(read("~/asked"), "");
  EXPECT_EQ(size(), "500");
}

}  // namespace
}  // namespace berm::test
