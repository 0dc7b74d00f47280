// Signals to the processes that the user started.

#include <csignal>

#include "tests/e2e/allow/remedies.h"

namespace berm::test {
namespace {

class Signals : public EndToEnd {
 protected:
  Signals() : server(start({"sleep", "100"})), pid(std::to_string(server.pid())) {
    policy("extends: everyday");
  }

  // The id of the request, once it is held.
  std::string held() const {
    std::string list;
    wait_until([&] { return (list = berm({"approvals"}).out).find("signal sleep") != std::string::npos; });
    EXPECT_THAT(list, HasSubstr("sends SIGTERM to sleep 100"));
    return list.substr(0, 6);
  }

  Child server;
  const std::string pid;
};
BERM_SUITE(Signals, with_each_user(with_static_driver(sealed_only())));

TEST_P(Signals, AreRefusedWithALineAndAnEvent) {
  policy("extends: standard");
  for (const char* abi : {"", "2"}) {
    set_env("BERM_TEST_LANDLOCK_ABI", abi);
    for (const std::string& call : {"inline kill " + pid + " 15", "inline kill -" + pid + " 15",
                                    std::string("inline pidfd_send_signal {p} 15")}) {
      EXPECT_THAT(drive({"p=inline pidfd_open " + pid, call}),
                  AllOf(Answers("ok EPERM"), Refuses("signal to sleep")));
    }
    EXPECT_THAT(run_shell("kill " + pid), AllOf(Fails(), Refuses("(pid " + pid + ")")));
    EXPECT_THAT(berm({"log", "--action", "signal", "--json"}).lines(),
                ElementsAre(AllOf(HasSubstr(R"("signal":"SIGTERM")"), HasSubstr(R"("verdict":"denied")"))));
  }
  EXPECT_TRUE(is_alive(server.pid()));
}

TEST_P(Signals, WaitForAPerson) {
  Child agent = start(wrapped({"sh", "-c", "kill $0; echo $?; read line; kill $0; echo $?", pid}));
  EXPECT_THAT(berm({"reject", held()}), Exits(0));
  ASSERT_TRUE(agent.wait_for_output("1"));
  EXPECT_TRUE(is_alive(server.pid()));
  agent.feed("\n");
  EXPECT_THAT(berm({"approve", held()}), Exits(0));
  EXPECT_THAT(agent.finish(), Answers("1 0"));
  EXPECT_EQ(server.finish().signal, SIGTERM);
}

TEST_P(Signals, AskingWhetherAProcessLivesIsAnsweredTruly) {
  const Result result = run_shell("kill -0 " + pid);
  EXPECT_THAT(result, Exits(0));
  EXPECT_EQ(result.err, "");
}

TEST_P(Signals, CanBeAllowedByNameButNeverToBerm) {
  EXPECT_THAT(berm({"allow", "--signal", "sleep", "--signal", "berm"}), Exits(0));
  EXPECT_THAT(run_shell("kill -KILL $PPID 2>&- || kill " + pid), Succeeds());
  EXPECT_EQ(server.finish().signal, SIGTERM);
  EXPECT_THAT(berm({"log", "--action", "signal"}).lines(),
              ElementsAre(HasSubstr("probed"), HasSubstr("allowed")));
}

TEST_P(Signals, AreNeverAllowedInADryRun) {
  policy("extends: standard");
  EXPECT_THAT(berm({"allow", "--signal", pid}), Exits(0));
  EXPECT_THAT(run_shell("kill " + pid, {"--dry-run"}), Refuses("outside.signals"));
  EXPECT_TRUE(is_alive(server.pid()));
}

}  // namespace
}  // namespace berm::test
