#include "tests/e2e/turns/sitting.h"

namespace berm::test {
namespace {

class Turns : public Sitting {
 protected:
  Turns() { write_files("f", 4); }

  // Turns 1 and 3 change files, and 2 and 4 do not.
  void work(Child& agent) {
    prompt(agent, "edit the first");
    tell(agent, "echo one > f1; echo one > made");
    after_first_ = tree();
    prompt(agent, "just look");
    tell(agent, "cat f1");
    prompt(agent, "tidy up");
    tell(agent, "echo two > f1; rm f2 made");
    after_third_ = tree();
    prompt(agent, "thanks");
  }

  std::map<std::string, std::string> after_first_;
  std::map<std::string, std::string> after_third_;
};
BERM_SUITE(Turns, both_modes());

TEST_P(Turns, ThoseThatChangedOrWereRefusedSomethingAreListed) {
  Child agent = start(wrapped(stand_in()));
  work(agent);
  tell(agent, "echo x > ~/outside");
  const std::vector<Json> listed = turns();
  ASSERT_THAT(listed, SizeIs(3));
  const auto summary = [](const Json& turn) {
    return Json{turn.at("turn"), turn.at("prompt"), turn.at("files"), turn.at("refusals")}.dump();
  };
  EXPECT_EQ(summary(listed[0]), R"([1,"edit the first",2,0])");
  EXPECT_EQ(summary(listed[1]), R"([3,"tidy up",3,0])");
  EXPECT_EQ(summary(listed[2]), R"([4,"thanks",0,1])");
  EXPECT_EQ(Json::parse(berm({"status", "--json"}).out).at("turn"), 4);
  agent.finish();
  EXPECT_EQ(turns(), listed);
  EXPECT_THAT(berm({"turns", "--all"}), Prints("just look"));
}

TEST_P(Turns, DiffAndLogShowOne) {
  Child agent = start(wrapped(stand_in()));
  work(agent);
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_THAT(berm({"diff", "--last"}), AllOf(Prints("-one\n+two\n"), Prints("f2")));
    EXPECT_THAT(berm({"diff", "--turn", "1"}), AllOf(Prints("-original\n+one\n"), Not(Prints("f2"))));
    EXPECT_THAT(berm({"diff", "--turn", "2"}).out, IsEmpty());
    EXPECT_THAT(berm({"log", "--turn", "3", "--action", "delete"}).lines(), SizeIs(2));
    EXPECT_THAT(berm({"log", "--turn", "1", "--action", "delete"}).lines(), IsEmpty());
    for (const char* command : {"diff", "log", "rewind"})
      EXPECT_THAT(berm({command, "--turn", "9"}), AllOf(Exits(125), Says("has no turn 9")));
    if (pass == 0) agent.finish();
  }
}

TEST_P(Turns, EachRewindGoesOneFurtherBack) {
  const auto before = tree();
  for (const bool live : {true, false}) {
    Child agent = start(wrapped(stand_in()));
    work(agent);
    if (!live) agent.finish();
    EXPECT_THAT(berm({"rewind", "--dry-run"}), AllOf(Exits(0), Says("tidy up")));
    EXPECT_EQ(tree(), after_third_);
    EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 3")));
    EXPECT_EQ(tree(), after_first_);
    EXPECT_EQ(turns().at(0).at("taken_back"), false);
    EXPECT_EQ(turns().at(1).at("taken_back"), true);
    EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 1")));
    EXPECT_EQ(tree(), before);
    EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("nothing to rewind")));
    EXPECT_EQ(tree(), before);
  }
}

TEST_P(Turns, ARewindCanBeTakenBackAndMadeAgain) {
  Child agent = start(wrapped(stand_in()));
  work(agent);
  const std::string id = json_lines(berm({"rewind", "--json"}).out).at(0).at("undo");
  EXPECT_THAT(berm({"undo", id}), Exits(0));
  EXPECT_EQ(tree(), after_third_);
  EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 3")));
  EXPECT_EQ(tree(), after_first_);
}

TEST_P(Turns, WorkAfterARewindIsRewoundFirst) {
  const auto before = tree();
  Child agent = start(wrapped(stand_in()));
  work(agent);
  berm({"rewind"});
  prompt(agent, "another way");
  tell(agent, "echo three > f1; rm f3");
  EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 5")));
  EXPECT_EQ(tree(), after_first_);
  EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 1")));
  EXPECT_EQ(tree(), before);
}

TEST_P(Turns, ARewindKeepsWhatTheUserWroteBetweenPrompts) {
  Child agent = start(wrapped(stand_in()));
  prompt(agent, "first");
  tell(agent, "echo one > f1");
  prompt(agent, "so that berm has seen how the command left it");
  write("f1", "the user's\n");
  prompt(agent, "second");
  tell(agent, "echo two > f1");
  EXPECT_THAT(berm({"rewind"}), Exits(0));
  EXPECT_EQ(read("f1"), "the user's\n");
  EXPECT_THAT(berm({"rewind"}), AllOf(Exits(1), Prints("skipped")));
  EXPECT_EQ(read("f1"), "the user's\n");
}

TEST_P(Turns, ARewindOfSomePathsLeavesTheRestOfTheTurnToTakeBack) {
  Child agent = start(wrapped(stand_in()));
  work(agent);
  EXPECT_THAT(berm({"rewind", "--", "f2"}), Exits(0));
  EXPECT_THAT(list(), ElementsAre("f1", "f2", "f3", "f4"));
  EXPECT_EQ(read("f1"), "two\n");
  EXPECT_THAT(berm({"rewind"}), AllOf(Exits(0), Says("turn 3")));
  EXPECT_EQ(tree(), after_first_);
}

TEST_P(Turns, TheModelHearsOfARewindOnceAtItsNextPrompt) {
  Child agent = start(wrapped(stand_in()));
  work(agent);
  berm({"rewind"});
  EXPECT_THAT(prompt(agent, "again"), AllOf(HasSubstr("\n- f1\n- f2\n- made"), Not(HasSubstr("f3"))));
  EXPECT_EQ(prompt(agent, "and again"), "");
  agent.finish();

  berm({"rewind"});
  Child resumed = start(wrapped(stand_in()));
  EXPECT_THAT(prompt(resumed, "where were we"), AllOf(HasSubstr("\n- f1\n- made"), Not(HasSubstr("f2"))));
}

TEST_P(Turns, APromptIsKeptAsItsFirstLineMaskedAndClipped) {
  Child agent = start(wrapped(stand_in()));
  write("~/request",
        Json{{"op", "turn"},
             {"prompt", "\n use PASSWORD=hunter2 \x1b[2J" + std::string(500, 'x') + "\nsecond line"}}
            .dump());
  tell(agent, R"sh(ask_socket "$BERM_RUN/control" "$(cat ~/request)" >/dev/null; echo x > f1)sh");
  const std::string kept = turns().at(0).at("prompt");
  EXPECT_THAT(kept, AllOf(StartsWith("use PASSWORD=*** \\x1b[2Jxxx"), SizeIs(testing::Le(203))));
  EXPECT_THAT(berm({"log", "--action", "turn", "--json"}).out,
              AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("second line"))));
}

TEST_P(Turns, WithNoTerminalAPromptRefillsNothing) {
  policy("budget: {max_deletes: 1, per_turn: true}");
  Child agent = start(wrapped(stand_in()));
  EXPECT_THAT(tell(agent, "rm f1"), HasSubstr("exit 0."));
  prompt(agent, "more");
  EXPECT_THAT(tell(agent, "rm f2"), HasSubstr("exit 1."));
}

}  // namespace
}  // namespace berm::test
