// Where each byte goes, on a clock that the test moves.

#include "launcher/supervisor/terminal/switchboard.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm::terminal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct FakeControls : Controls {
  std::vector<Request> held() override { return waiting; }
  std::string lasting_form(const Request& /*request*/) override { return form; }
  void answer(const Request& /*request*/, Choice choice) override {
    if (!problem.empty()) throw Error(problem);
    answers.push_back(choice);
    waiting.erase(waiting.begin());
  }
  Overview overview() override { return {.title = "the overview"}; }
  std::vector<Turn> turns() override { return {}; }
  std::vector<std::string> diff(uint64_t /*turn*/) override { return {}; }
  std::vector<std::string> rewind(uint64_t /*turn*/, bool /*dry_run*/) override { return {}; }
  void stop() override {}

  std::vector<Request> waiting;
  std::vector<Choice> answers;
  std::string form = "allow this";
  std::string problem;
};

class Switching : public testing::Test {
 protected:
  void wait(uint64_t span) {
    for (const uint64_t end = now + span; now < end; now += 40 * kMillisecond) {
      board.update(now);
      shown += std::exchange(board.to_terminal, {});
    }
  }

  // One read from the terminal, and a person's pause after it.
  void type(std::string_view bytes, uint64_t pause = 200 * kMillisecond) {
    board.from_terminal(bytes, now);
    wait(pause);
  }

  void hold(const std::string& id = "a1") {
    controls.waiting.push_back({.id = id, .action = "exec", .subject = "deploy"});
    wait(1);
  }

  // The question has been on the screen for long enough to read.
  void ask() {
    hold();
    type("\x1b[0n", kSecond);
  }

  FakeControls controls;
  int enters = 0;
  Switchboard board{controls, {.key = 0x1d, .on_enter = [this] { ++enters; }}, {}};
  uint64_t now = 100 * kSecond;
  std::string shown;
};

TEST_F(Switching, EachChoiceTakesItsLetterAndEnter) {
  for (const char* letter : {"n", "y", "t", "a"}) {
    ask();
    type(letter);
    type("\r");
  }
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kNo, Choice::kOnce, Choice::kForTurn, Choice::kAlways));
  EXPECT_EQ(board.to_program, "");
  EXPECT_EQ(enters, 0);
}

TEST_F(Switching, EnterEscAndCtrlCAloneAreNo) {
  for (const char* key : {"\r", "\x1b", "\x03", "\x1b[27u", "\x1b[99;5u"}) {
    ask();
    type(key);
  }
  EXPECT_EQ(controls.answers, std::vector(5, Choice::kNo));
}

TEST_F(Switching, TheExtendedEncodingsAnswerToo) {
  ask();
  for (const char* key : {"\x1b[121u", "\x1b[121;1:3u", "\x1b[13u"}) type(key);
  ask();
  for (const char* key : {"\x1bOB", "\x1b[1;1:1B", "\x1b[27;1;13~"}) type(key);
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kOnce, Choice::kForTurn));
}

TEST_F(Switching, ASentenceThatIsBeingTypedAnswersNothing) {
  hold();
  type("\x1b[0n", 1);
  for (const char key : std::string("and then try a deploy\ry\r")) type({&key, 1});
  EXPECT_THAT(controls.answers, IsEmpty());
  EXPECT_EQ(board.to_program, "");
}

TEST_F(Switching, AWordOfTheChoicesLettersAnswersNothing) {
  ask();
  for (const char* key : {"a", "t", "\r"}) type(key);
  EXPECT_THAT(controls.answers, IsEmpty());
}

TEST_F(Switching, APasteAnswersNothingHoweverItArrives) {
  ask();
  type("y\r", 2 * kSecond);
  type("\x1b[200~y\r\x1b[201~", 2 * kSecond);
  for (const char* part : {"\x1b[200~", "y", "\r", "\x1b[201~"}) type(part, 2 * kSecond);
  EXPECT_THAT(controls.answers, IsEmpty());
  EXPECT_EQ(board.to_program, "");
}

TEST_F(Switching, RepliesGoToTheProgramAndAnswerNothing) {
  ask();
  const std::vector<std::string> parts = {"\x1b]l", "y", "\r", "\x1b\\", "\x1b[?62;4c", "\x1b[3;7R"};
  for (const std::string& part : parts) type(part);
  EXPECT_THAT(controls.answers, IsEmpty());
  EXPECT_EQ(board.to_program, "\x1b]ly\r\x1b\\\x1b[?62;4c\x1b[3;7R");
}

TEST_F(Switching, NothingCountsUntilTheTerminalHasCaughtUpWithThePanel) {
  ask();
  type("\r");
  board.from_program("\x1b[5n");
  hold();
  type("\x1b[0n", 2 * kSecond);  // to the program's query
  type("y");
  type("\r");
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kNo));
  type("\x1b[0n", 2 * kSecond);
  type("y");
  type("\r");
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kNo, Choice::kOnce));
  EXPECT_EQ(board.to_program, "\x1b[0n");
}

TEST_F(Switching, ATerminalThatAnswersNoQueryCanStillBeUsed) {
  hold();
  wait(2 * kSecond);
  type("y");
  type("\r");
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kOnce));
}

TEST_F(Switching, APickIsNotCarriedToTheNextQuestion) {
  ask();
  type("y");
  controls.waiting.clear();
  hold("b2");
  wait(kSecond);
  type("\r");
  EXPECT_THAT(controls.answers, ElementsAre(Choice::kNo));
}

TEST_F(Switching, AlwaysIsOfferedOnlyWhereThereIsALastingForm) {
  controls.form = "";
  ask();
  type("a");
  type("\r");
  EXPECT_THAT(controls.answers, IsEmpty());
  EXPECT_THAT(shown, Not(HasSubstr("always")));
}

TEST_F(Switching, AnAnswerThatFailsLeavesTheQuestionOpen) {
  controls.problem = "the disk is full";
  ask();
  type("a");
  type("\r");
  EXPECT_THAT(shown, HasSubstr("the disk is full"));
  EXPECT_TRUE(board.shows_panel());
}

TEST_F(Switching, OutputWaitsBehindThePanel) {
  ask();
  board.from_program("\x1b[2Jpress y");
  wait(kSecond);
  EXPECT_THAT(shown, Not(HasSubstr("press y")));
  type("\r");
  EXPECT_TRUE(shown.ends_with("\x1b[2Jpress y"));
}

TEST_F(Switching, ThePanelOpensThoughAStringNeverEnds) {
  board.from_program("\x1b]0;title");
  hold();
  wait(kSecond);
  EXPECT_THAT(shown, HasSubstr("title\x18\x1b\\"));
  EXPECT_THAT(shown, HasSubstr("deploy"));
}

TEST_F(Switching, OnlyAPressedEnterIsReported) {
  for (const char* other :
       {"\x1b[200~a\r\x1b[201~", "one\rtwo\r", "one\rtwo", "\x1b]l\r\x1b\\", "\x1b[13;1:3u"})
    type(other);
  board.from_program("\x05");
  type("answerback\r");
  EXPECT_EQ(enters, 0);
  for (const char* enter : {"\r", "\x1b[13u"}) type(enter);
  EXPECT_EQ(enters, 2);
}

TEST_F(Switching, ThePanelsKeyOpensItInEveryEncodingAndTwiceIsSentOn) {
  for (const char* key : {"\x1d", "\x1b[93;5u", "\x1b[27;5;93~"}) {
    type(key);
    EXPECT_TRUE(board.shows_panel());
    EXPECT_EQ(board.to_program, "");
    type(key);
    EXPECT_FALSE(board.shows_panel());
    EXPECT_EQ(std::exchange(board.to_program, {}), key);
  }
}

}  // namespace
}  // namespace berm::terminal
