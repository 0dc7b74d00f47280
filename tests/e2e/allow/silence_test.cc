// A job that succeeds prints nothing of berm's, and a probe is no refusal.

#include "tests/e2e/allow/remedies.h"

namespace berm::test {
namespace {

class Silence : public EndToEnd {
 protected:
  Silence() {
    policy("extends: everyday");
    write("~/.aws/credentials");
    // Like many tools, it looks for a file that it was not told about.
    write("tool", R"(#!/usr/bin/env python3
import os, sys
try: open(os.path.expanduser("~/.aws/" + "credentials"))
except OSError: sys.exit(len(sys.argv) - 1)
)",
          0755);
  }
};
BERM_SUITE(Silence, both_modes());

TEST_P(Silence, AJobThatSucceedsPrintsNothing) {
  write("old");
  const Result result = run_shell("echo a > new; rm old; ./tool");
  EXPECT_THAT(result, Exits(0));
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(berm({"status", "--json"}), Prints(R"("refusals":0)"));
  EXPECT_THAT(berm({"why"}), AllOf(Prints("Nothing was refused"), Prints(".aws/credentials")));
}

TEST_P(Silence, AProbeBecomesARefusalIfItsCommandFails) {
  const Result result = run({"./tool", "needed"});
  EXPECT_THAT(result, AllOf(Exits(1), Refuses(".aws/credentials")));
  EXPECT_THAT(paste(*this, printed_command(result)), Exits(0));
  EXPECT_THAT(run({"./tool", "needed"}), Succeeds());
}

TEST_P(Silence, AFileThatWasAskedForIsNoProbe) {
  EXPECT_THAT(run_shell("cat ~/.aws/credentials; true"), Refuses("filesystem.deny"));
}

TEST_P(Silence, GitLooksAtAnotherProjectWithoutAWord) {
  ASSERT_THAT(plain_shell("git init -q ~/lib && touch ~/lib/a ~/lib/b && git -C ~/lib add a"), Exits(0));
  EXPECT_EQ(run_shell("git -C ~/lib status --short").err, "");
  EXPECT_THAT(run_shell("git -C ~/lib add b; true"), Refuses("index.lock"));
}

TEST_P(Silence, ProbesDoNotFeedTheWatchdog) {
  policy("extends: everyday\nwatchdog: {repeated_failures: 2, breaker: {failures: 2}, supervise_after: 2}");
  const Result result = run_shell("for n in 1 2 3 4 5; do sh -c './tool; echo $0 > a' $n || exit; done");
  EXPECT_THAT(result, Exits(0));
  EXPECT_EQ(result.err, "");
}

TEST_P(Silence, TmuxIsProbedWithoutAWordAndNeverAdvised) {
  Child server = start({"tmux", "-D", "-f", "/dev/null", "-S", path("../socket")});
  ASSERT_TRUE(wait_until([&] {
    return plain({"tmux", "-N", "-S", "../socket", "show", "-s"}).exit_code == 0;
  }));
  EXPECT_THAT(run_shell("tmux -S ../socket display-message -p x"), AllOf(Fails(), Not(Refuses())));
  EXPECT_THAT(run_shell("tmux -S ../socket run-shell true"),
              AllOf(Refuses("outside berm"), Not(Says("berm allow"))));
  EXPECT_THAT(berm({"why"}), Not(Prints("berm allow")));
}

}  // namespace
}  // namespace berm::test
