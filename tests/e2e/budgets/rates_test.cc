#include <csignal>

#include "policy/support/clock.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Rates = EndToEnd;
BERM_SUITE(Rates, with_static_driver(both_modes()));

TEST_P(Rates, DenyChangesPastTheBurst) {
  policy("rate: {changes: 5/h, on_exceed: deny}");
  EXPECT_THAT(drive({"forks 4 repeat 3 write f{t}-{i}"}),
              AllOf(Answers("EDQUOT*7,ok*5"), Refuses("rate.changes (5/h)")));
  EXPECT_THAT(list(), SizeIs(5));
}

TEST_P(Rates, CountOnlyGuardedChangesThatHappen) {
  policy("rate: {changes: 1/h, on_exceed: deny}");
  write("node_modules/a");
  write("old");
  EXPECT_THAT(drive({"repeat 3 write node_modules/a ; open old", "unlink missing", "truncate old -1",
                     "write " + path("~/a"), "write a", "write b"}),
              Answers("ok*6 ENOENT EINVAL EACCES ok EDQUOT"));
}

TEST_P(Rates, DelayChangesPastTheBurst) {
  policy("rate: {changes: 20/s}");
  const uint64_t start = monotonic_ns();
  EXPECT_THAT(drive({"repeat 26 write f{i}"}), AllOf(Succeeds(), Answers("ok*26")));
  EXPECT_GE(monotonic_ns() - start, 300 * kMillisecond);
}

TEST_P(Rates, DenyExecsPastTheBurst) {
  policy("rate: {execs: 3/h, on_exceed: deny}");
  // The wrapped program's own start may or may not be one of the three.
  EXPECT_THAT(drive({"repeat 6 execv /bin/true"}),
              AllOf(AnyOf(Answers("EDQUOT*3,ok*3"), Answers("EDQUOT*4,ok*2")), Refuses("rate.execs")));
}

TEST_P(Rates, DenyConnectsPastTheBurst) {
  policy("rate: {connects: 2/h, on_exceed: deny}");
  write("client.py", R"(
import errno, socket
server = socket.create_server(("127.0.0.1", 0))
for _ in range(3):
    print(errno.errorcode.get(socket.socket().connect_ex(server.getsockname()), "ok"))
)");
  EXPECT_THAT(run({"python3", "client.py"}), AllOf(Answers("ok ok EDQUOT"), Refuses("rate.connects")));
}

TEST_P(Rates, DelayNobodyButTheCaller) {
  policy("rate: {changes: 1/h}");
  write("node_modules/a");
  Child agent = start(wrapped({driver(), "write a", "background write b", "echo {pid}.", "wait",
                               "write node_modules/a", "read a", "execv /bin/true"}));
  ASSERT_TRUE(agent.wait_for_output(".\n"));
  const std::string pid = agent.so_far().lines().at(2);
  ASSERT_TRUE(wait_until_blocked(std::stoi(pid)));
  agent.feed("\n");
  EXPECT_THAT(agent.finish(), AllOf(Exits(0), Answers("ok ok " + pid + " resumed ok changed ok")));
  EXPECT_FALSE(exists("b"));
}

TEST_P(Rates, LetASignalEndADelayedCaller) {
  policy("rate: {changes: 1/h}");
  Child agent = start(wrapped({driver(), "write a", "echo {pid}.", "write b"}));
  ASSERT_TRUE(agent.wait_for_output(".\n"));
  ASSERT_TRUE(wait_until_blocked(std::stoi(agent.so_far().lines().at(1))));
  agent.signal(SIGTERM);
  EXPECT_THAT(agent.finish(), Exits(128 + SIGTERM));
  EXPECT_THAT(list(), ElementsAre("a"));
}

TEST_P(Rates, LetAHandlerRunDuringADelay) {
  policy("rate: {changes: 1/h}");
  write("node_modules/a");
  Child agent =
      start(wrapped({driver(), "write a", "timer sa_restart 100000 unlink node_modules/a", "write b"}));
  EXPECT_TRUE(agent.wait_until([&] { return !exists("node_modules/a"); }));
  EXPECT_FALSE(exists("b"));
}

}  // namespace
}  // namespace berm::test
