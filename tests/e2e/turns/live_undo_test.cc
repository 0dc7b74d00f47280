#include "tests/e2e/turns/sitting.h"

namespace berm::test {
namespace {

using LiveUndo = Sitting;
BERM_SUITE(LiveUndo, both_modes());

TEST_P(LiveUndo, PutsTheTreeBackReturnsTheBudgetAndLetsTheRunCarryOn) {
  policy("budget: {max_files: 3, max_deletes: 1, max_writes: 3}");
  write_files("f", 4);
  const auto before = tree();
  Child agent = start(wrapped(stand_in()));
  EXPECT_THAT(tell(agent, "rm f1 && echo x > f2 && echo x > new"), HasSubstr("exit 0."));
  EXPECT_THAT(tell(agent, "rm f3"), HasSubstr("exit 1."));

  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(used("budget.max_files"), 0);
  EXPECT_EQ(used("budget.max_deletes"), 0);
  EXPECT_EQ(used("budget.max_writes"), 0);

  EXPECT_THAT(tell(agent, "rm f3 && echo y > f2 && echo y > f4"), HasSubstr("exit 0."));
  EXPECT_THAT(tell(agent, "rm f1"), HasSubstr("exit 1."));
  EXPECT_THAT(agent.finish(), Says("3 files changed"));
  EXPECT_THAT(events("rewind"), SizeIs(1));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(tree(), before);
}

TEST_P(LiveUndo, ReturnsOnlyWhatTheUndonePathsCost) {
  policy("budget: {max_deletes: 5}");
  write_files("f", 3);
  Child agent = start(wrapped(stand_in()));
  tell(agent, "rm f1 f2 f3");
  write("f3", "the user's\n");
  EXPECT_THAT(berm({"undo", "--dry-run"}), Exits(1));
  EXPECT_EQ(used("budget.max_deletes"), 3);
  EXPECT_THAT(berm({"undo", "--", "f1"}), Exits(0));
  EXPECT_EQ(used("budget.max_deletes"), 2);
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("skipped")));
  EXPECT_EQ(used("budget.max_deletes"), 1);
  EXPECT_EQ(read("f3"), "the user's\n");
}

TEST_P(LiveUndo, CanBeTakenBackWhileTheRunGoesOn) {
  write("odd\xff\nname");
  Child agent = start(wrapped(stand_in()));
  tell(agent, "rm odd*; echo x > new");
  const auto after = tree();
  const std::vector<Json> items = json_lines(berm({"undo", "--json"}).out);
  ASSERT_THAT(items, SizeIs(2));
  EXPECT_THAT(list(), ElementsAre("odd\xff\nname"));
  EXPECT_THAT(berm({"undo", items[0].at("undo")}), Exits(0));
  EXPECT_EQ(tree(), after);
}

TEST_P(LiveUndo, LosesNoOriginalToWritersThatNeverPause) {
  policy(
      "budget: {max_files: none, max_deletes: none}\nrate: {changes: none}\nwatchdog: {reverts: none, "
      "edits_per_file: none}");
  write_files("f", 6);
  const auto before = tree();
  Child writers = start(wrapped({"sh", "-c", R"(
      for n in 1 2 3; do
        while :; do echo $n > t$n; mv t$n f$n; rm -f f$((n + 3)); echo $n > f$((n + 3)); done 2>/dev/null &
      done
      echo going; read -r line)"}));
  ASSERT_TRUE(writers.wait_for_output("going"));
  for (int round = 0; round < 5; ++round) {
    ASSERT_TRUE(wait_until([&] { return read("f1") == "1\n"; }));
    // A file that a writer has open at that moment is skipped.
    EXPECT_THAT(berm({"undo"}), AnyOf(Exits(0), Exits(1)));
  }
  writers.finish();
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(tree(), before);
}

TEST_P(LiveUndo, IsNotForTheRunItself) {
  write("a");
  Child agent = start(wrapped(stand_in()));
  tell(agent, "rm a");
  EXPECT_THAT(tell(agent, "berm rewind"), Not(HasSubstr("exit 0.")));
  EXPECT_THAT(tell(agent, asking({{"op", "undo"}})), HasSubstr("outside"));
  EXPECT_FALSE(exists("a"));
}

TEST_P(LiveUndo, SaysSoIfTheRunKeepsNothing) {
  policy("undo: {enabled: false}");
  Child agent = start(wrapped(stand_in()));
  tell(agent, "echo x > new");
  EXPECT_THAT(berm({"undo"}), AllOf(Fails(), Says("undo.enabled")));
  EXPECT_THAT(tell(agent, "echo x > other"), HasSubstr("exit 0."));
}

}  // namespace
}  // namespace berm::test
