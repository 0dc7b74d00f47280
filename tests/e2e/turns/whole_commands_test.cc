#include "tests/e2e/turns/sitting.h"

namespace berm::test {
namespace {

class WholeCommands : public Sitting {
 protected:
  WholeCommands() {
    policy("budget: {max_files: 10, max_deletes: 3, whole_commands: true}");
    write_files("src/f", 5);
  }
};
BERM_SUITE(WholeCommands, both_modes());

TEST_P(WholeCommands, ARefusedCommandIsBackBeforeTheNextOneStarts) {
  Child agent = start(wrapped(stand_in()));
  tell(agent, "echo kept > kept");
  const auto before = tree();
  agent.feed("echo x > new; for f in src/*; do rm $f; done; true\necho \"left $(ls src | wc -l)\"\n");
  EXPECT_TRUE(agent.wait_for_output("left "));
  EXPECT_THAT(agent.finish(), AllOf(Prints("left 5"), Refuses("berm takes back all that it changed"),
                                    Says("nothing was changed"), Says("1 file changed")));
  EXPECT_EQ(tree(), before);
  const std::vector<Json> rollbacks = events("rollback");
  ASSERT_THAT(rollbacks, SizeIs(1));
  EXPECT_EQ(rollbacks[0].at("command"), 2);
  EXPECT_EQ(rollbacks[0].at("files"), 4);

  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list(), ElementsAre("src"));
  EXPECT_THAT(list("src"), SizeIs(5));
}

TEST_P(WholeCommands, AnRmThatWouldPassABudgetIsRefusedItsFirstDelete) {
  for (const char* words : {"-r src", "src/f1 src/f2 src/f3 src/f4"}) {
    EXPECT_THAT(run_shell(std::string("rm ") + words + "; ls src | wc -l"),
                AllOf(Refuses("budget.max_deletes (3) would be passed"), Answers("5")));
  }
  EXPECT_THAT(run_shell("rm src/f1; rm src/f2 src/f3 src/f4; ls src | wc -l"), Answers("4"));
}

TEST_P(WholeCommands, AnRmThatFitsIsNotRefusedAhead) {
  write_files("node_modules/f", 20);
  EXPECT_THAT(run_shell("mkdir new; touch $(seq -f new/%g 6); rm -r new node_modules src/f1 src/f2 src/f3"),
              AllOf(Succeeds(), Says("3 files changed")));
  write_files("src/g", 5);
  EXPECT_THAT(run_shell("touch a; rm -rf a src/. src/../"), Not(Refuses()));
  // Without -r a directory stays, and a file goes only once.
  EXPECT_THAT(run_shell("rm -f src/g1 src/g2 src/g2 src/g2 src/g3 src"), Not(Refuses()));
}

TEST_P(WholeCommands, TheModelIsToldAndHasItsBudgetAgain) {
  Child agent = start(wrapped(stand_in()));
  tell(agent, "find src -type f -delete");
  EXPECT_THAT(tell(agent, "berm hook claude"), HasSubstr("nothing was changed"));
  EXPECT_THAT(tell(agent, "rm src/f1 src/f2 src/f3"), HasSubstr("exit 0."));
  EXPECT_THAT(list("src"), ElementsAre("f4", "f5"));
}

TEST_P(WholeCommands, ARollbackReturnsNothingThatEarlierCommandsSpent) {
  Child agent = start(wrapped(stand_in()));
  tell(agent, "rm src/f1; echo x > src/f2; echo x > src/new");
  const auto before = tree();
  tell(agent, "echo y > src/f2; mv src moved; find moved -type f -delete");
  tell(agent, "true");
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(used("budget.max_files"), 3);
  EXPECT_EQ(used("budget.max_deletes"), 1);
}

TEST_P(WholeCommands, WhatAnotherCommandChangedMeanwhileStays) {
  Child agent = start(wrapped(stand_in()));
  agent.feed("rm src/f1; setsid -w sh -c 'echo other > other'; find src -type f -delete\n");
  EXPECT_TRUE(agent.wait_for_error("nothing was changed"));
  EXPECT_THAT(list("src"), SizeIs(5));
  EXPECT_EQ(read("other"), "other\n");
}

TEST_P(WholeCommands, WhatTheUserWroteMeanwhileStaysAndIsNamed) {
  Child agent = start(wrapped(stand_in()));
  agent.feed("find src -type f -delete; echo waiting; until [ -e go ]; do sleep 0.02; done\n");
  ASSERT_TRUE(agent.wait_for_output("waiting"));
  std::string gone;
  for (int n = 1; n <= 5; ++n)
    gone = exists("src/f" + std::to_string(n)) ? gone : "src/f" + std::to_string(n);
  write(gone, "the user's\n");
  write("go");
  EXPECT_TRUE(agent.wait_for_error("except for " + gone));
  EXPECT_THAT(agent.finish(), Not(Says("nothing was changed")));
  EXPECT_EQ(read(gone), "the user's\n");
  EXPECT_THAT(list("src"), SizeIs(5));
}

TEST_P(WholeCommands, TheProgramItselfIsWholeOrNothing) {
  const auto before = tree();
  EXPECT_THAT(run({"find", "src", "-type", "f", "-delete"}), AllOf(Exits(1), Says("nothing was changed")));
  EXPECT_EQ(tree(), before);
  EXPECT_THAT(run_shell("echo x > new; find src -type f -delete; true"),
              AllOf(Exits(125), Says("nothing was changed")));
  EXPECT_EQ(tree(), before);
}

TEST_P(WholeCommands, ACommandThatOutlivedItsTurnIsLeft) {
  Child agent = start(wrapped(stand_in()));
  tell(agent,
       "setsid sh -c ': > $TMPDIR/up; until [ -e go ]; do sleep 0.02; done; find src -type f -delete' & "
       "until [ -e $TMPDIR/up ]; do sleep 0.02; done");
  ASSERT_TRUE(wait_until([&] { return events("command").size() == 1; }));
  prompt(agent, "go on");
  write("go");
  ASSERT_TRUE(wait_until([&] { return events("command").size() == 3; }));
  EXPECT_THAT(agent.finish(), AllOf(Refuses("budget.max_deletes"), Not(Says("takes back"))));
  EXPECT_THAT(list("src"), SizeIs(2));
}

TEST_P(WholeCommands, OtherRefusalsTakeNothingBack) {
  EXPECT_THAT(run({"sh", "-c", "sh -c 'echo x > new; echo x > ~/outside'"}), Refuses());
  EXPECT_TRUE(exists("new"));
}

TEST_P(WholeCommands, AreOffInTheStandardPresetAndNeedUndo) {
  policy("budget: {max_deletes: 3}");
  EXPECT_THAT(run_shell("find src -type f -delete"), Refuses("budget.max_deletes"));
  EXPECT_THAT(list("src"), SizeIs(2));
  policy("budget: {whole_commands: true}\nundo: {enabled: false}");
  EXPECT_THAT(run({"true"}), AllOf(Exits(125), Says("budget.whole_commands"), Says("undo.enabled")));
}

}  // namespace
}  // namespace berm::test
