#include "agent.h"

namespace berm::test {
namespace {

class Watchdog : public AgentTest {
 protected:
  Watchdog() { write("f", "A\n"); }

  Words trips() const { return events("watchdog", {"rule"}); }

  // Answers the one action that is held, or soon will be.
  void decide(Child& child, const std::string& verb) const {
    std::string id;
    ASSERT_TRUE(child.wait_until([&] {
      const Words held = events("exec", {"verdict", "id"});
      if (!held.empty() && held.back().starts_with("held ")) id = held.back().substr(5);
      return !id.empty();
    }));
    EXPECT_THAT(berm({verb, id}), Succeeds());
  }
};
BERM_SUITE(Watchdog, both_modes());

TEST_P(Watchdog, BlocksAFileThatKeepsGoingBack) {
  policy("watchdog: {reverts: 2}");
  const Result result =
      agent("save f B; cmd 'sed -i s/B/A/ f'; cmd 'mv f g'; save g B; save g A; save other A");
  EXPECT_THAT(result,
              AllOf(Answers("ok ok ok ok fail ok"), Says("Disk quota exceeded"),
                    Refuses("watchdog.reverts: this file has gone back to an earlier content 2 times")));
  EXPECT_EQ(read("g"), "B\n");
  EXPECT_THAT(events("watchdog", {"rule", "path"}), ElementsAre("watchdog.reverts " + path("g")));
  EXPECT_THAT(berm({"metrics"}), Prints("watchdog.reverts"));
}

TEST_P(Watchdog, LetsAFileBeEditedAgainAfterTheCooldown) {
  policy("watchdog: {edits_per_file: 2/10min, cooldown: 1s}");
  EXPECT_THAT(agent("save f 1; echo 2 >f; save f 3; until [ $(save f 4) = ok ]; do sleep 0.2; done; cat f"),
              AllOf(Answers("ok fail 4"), Refuses("watchdog.edits_per_file")));
}

TEST_P(Watchdog, RefusesARepeatedFailureUntilAFileChanges) {
  policy("watchdog: {repeated_failures: 2}");
  const Result result = agent(R"(
    for i in 1 2 3 4; do cmd 'ls -d . missing'; done
    save missing x
    cmd 'ls -d . missing')");
  EXPECT_THAT(result, AllOf(Answers("fail fail fail fail ok ok"),
                            Refuses("`ls -d . missing` failed 2 times with exit code 2")));
  EXPECT_THAT(events("command", {"exit_code"}), ElementsAre("2", "2", "126", "126", "0"));
  EXPECT_THAT(trips(), ElementsAre("watchdog.repeated_failures"));
}

TEST_P(Watchdog, RefusesAScriptOfBuiltinsAtItsStart) {
  policy("watchdog: {repeated_failures: 1}");
  set_env("BERM_TEST_NO_PIDFD_INFO", "1");
  EXPECT_THAT(agent("for i in 1 2; do sh -c 'echo ran; exit 1'; done"),
              AllOf(Answers("ran"), Refuses("watchdog.repeated_failures")));
}

TEST_P(Watchdog, BlocksTheFilesBehindAFlippingTest) {
  policy("watchdog: {test_flips: 1}");
  EXPECT_THAT(agent("t() { cmd 'grep -q A f'; }; t; save f B; t; save f AA; t; save f C; save g C; save f C"),
              AllOf(Answers("ok ok fail ok ok fail ok ok"), Refuses("watchdog.test_flips")));
}

TEST_P(Watchdog, AsksAboutGitAfterAReversal) {
  policy("watchdog: {git_reverts: 1}");
  commit_workspace();
  Child child = start(wrapped(agent_command(
      "save f B; cmd 'git commit -qam b'; cmd 'git reset -q --soft HEAD~1'; cmd 'git log'; cmd 'git log'")));
  decide(child, "approve");
  EXPECT_THAT(child.finish(), Answers("ok ok ok ok ok"));
  EXPECT_THAT(events("watchdog", {"message"}),
              ElementsAre(HasSubstr("`git commit -qam b` was reversed by `git reset -q --soft HEAD~1`")));
}

TEST_P(Watchdog, HoldsASequenceThatRecurs) {
  policy("watchdog: {repeated_sequences: 1}");
  Child child = start(wrapped(agent_command("for i in 1 2; do cmd ls; cmd 'cat f'; done; cmd ls; cmd pwd")));
  decide(child, "reject");
  EXPECT_THAT(child.finish(), Answers("ok ok ok ok fail ok"));
  EXPECT_THAT(trips(), ElementsAre("watchdog.repeated_sequences"));
}

TEST_P(Watchdog, AnOpenBreakerHaltsAllButReadsAndBermItself) {
  policy("watchdog: {breaker: {failures: 2, recovery: 1h}}");
  const Result result =
      agent("cmd 'ls a'; cmd 'ls b'; cmd 'touch c'; save f B; cat f; cmd 'berm why'; cmd ls");
  EXPECT_THAT(result, AllOf(Answers("fail fail fail fail A ok fail"),
                            Refuses("2 commands failed in a row, the last being `ls b` with exit code 2")));
  EXPECT_THAT(list(), ElementsAre("f"));
  EXPECT_THAT(trips(), ElementsAre("watchdog.breaker"));
}

TEST_P(Watchdog, ATrialClosesTheBreakerHoweverOftenTheAgentKnocks) {
  policy("watchdog: {breaker: {failures: 1, recovery: 1s}}");
  EXPECT_THAT(agent("cmd false; until [ $(cmd ls) = ok ]; do sleep 0.2; done; save f B"), Answers("fail ok"));
  EXPECT_THAT(trips(), ElementsAre("watchdog.breaker"));
}

TEST_P(Watchdog, SupervisesUntilACommandSucceeds) {
  policy("watchdog: {supervise_after: 2}");
  Child child = start(wrapped(agent_command("cmd false; cmd 'ls a'; cmd 'touch b; touch c'; cmd ls")));
  decide(child, "approve");
  EXPECT_THAT(child.finish(), Answers("fail fail ok ok"));
  EXPECT_THAT(trips(), ElementsAre("watchdog.supervise_after"));
}

TEST_P(Watchdog, OnlyTakesNoteWhenObserving) {
  policy("watchdog: {breaker: {failures: 1}}");
  EXPECT_THAT(agent("cmd false; save f B; cmd 'touch g'", {"--observe"}),
              AllOf(Succeeds(), Answers("fail ok ok")));
  EXPECT_THAT(events("exec", {"verdict", "rule"}), Contains("would_deny watchdog.breaker"));
}

constexpr const char* kNormalDay = R"(
  # An idea is tried, dropped and taken up again.
  save f try; save f 0; save f try; save f 0
  # Test-driven work, with a debugging line put in and taken out.
  for n in 1 2 3 4 5; do
    save want $n; cmd 'cmp want have'
    save have debug; cmd 'cmp want have'; save have $((n - 1))
    save have $n; cmd 'cmp want have'
  done
  cmd 'git add -A && git commit -qm work'
  # Was it failing before?
  for n in 1 2 3 4 5 6; do save have draft$n; cmd 'git stash -q'; cmd 'cmp want have'; cmd 'git stash pop -q'; done
  for n in 1 2 3 4 5 6 7 8; do save f $n; cmd "git commit -qam $n"; done
  cmd 'git bisect start HEAD HEAD~7'
  for n in 1 2 3; do
    if [ $(cmd 'grep -q "[1-4]" f') = ok ]; then cmd 'git bisect good'; else cmd 'git bisect bad'; fi
  done
  cmd 'git bisect reset'
  # Polling, and searches that find nothing.
  for n in 1 2 3 4 5 6 7 8; do cmd 'test -e ready'; done
  for word in a b c d e f g h; do cmd "grep -q missing_$word f"; done
  save f done
)";

class NormalDay : public AgentTest {
 protected:
  NormalDay() {
    write("have", "0\n");
    write("f", "0\n");
    commit_workspace();
  }
};
BERM_SUITE(NormalDay, both_modes());

TEST_P(NormalDay, TripsNothingInStandard) {
  EXPECT_THAT(agent(kNormalDay), Succeeds());
  EXPECT_EQ(read("f"), "done\n");
  EXPECT_THAT(events("watchdog", {"rule"}), IsEmpty());
}

TEST_P(NormalDay, TripsEveryRuleOfStrict) {
  policy("extends: strict");
  agent(kNormalDay, {"--observe"});
  const Words trips = events("watchdog", {"rule"});
  for (const std::string key : {"reverts", "edits_per_file", "repeated_failures", "test_flips", "git_reverts",
                                "repeated_sequences", "breaker", "supervise_after"}) {
    EXPECT_THAT(trips, Contains("watchdog." + key));
  }
}

}  // namespace
}  // namespace berm::test
