#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "launcher/cli/watch/board.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/guards/approvals/wire.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm {
namespace {

using testing::ElementsAre;

constexpr uint64_t kHour = 3600 * kSecond;

void answer_one(Desk& desk, const Asker& asker, const Answer& answer) {
  Request request{.id = "a"};
  ASSERT_TRUE(desk.hold(request, asker, [&] { return desk.decide("a", answer); }));
}

TEST(Desk, AnAnswerHoldsAsFarAsItsScope) {
  const Asker asker{.rule = "r", .process = 15, .command = 7};
  const Asker sibling{.rule = "r", .process = 6, .command = 7};
  const Asker stranger{.rule = "r", .process = 8, .command = 9};
  Desk desk(kHour, true);
  answer_one(desk, asker, {.outcome = Outcome::kApproved});
  EXPECT_FALSE(desk.standing(asker));
  EXPECT_FALSE(desk.decide("a", {.outcome = Outcome::kApproved}));
  answer_one(desk, asker, {.scope = Scope::kCommand});
  EXPECT_TRUE(desk.standing(sibling));
  EXPECT_FALSE(desk.standing(stranger));
  answer_one(desk, stranger, {.outcome = Outcome::kApproved, .scope = Scope::kRule});
  EXPECT_EQ(desk.standing({.rule = "r", .process = 10}).value().outcome, Outcome::kApproved);
  EXPECT_EQ(desk.standing(sibling).value().outcome, Outcome::kRejected);
  EXPECT_FALSE(desk.standing({.rule = "other", .process = 15, .command = 7}));
}

TEST(Desk, OutsideACommandTheProcessIsTheUnit) {
  Desk desk(kHour, true);
  answer_one(desk, {.rule = "r", .process = 15}, {.outcome = Outcome::kApproved, .scope = Scope::kCommand});
  EXPECT_TRUE(desk.standing({.rule = "r", .process = 15}));
  EXPECT_FALSE(desk.standing({.rule = "r", .process = 25}));
  EXPECT_FALSE(desk.standing({.rule = "r", .process = 16}));
}

TEST(Desk, StopsWaitingForNobodyUntilSomebodyLooks) {
  Desk desk(1, true);
  for (uint64_t pid = 1; pid <= 3; ++pid) {
    const Asker asker{.rule = "r", .process = pid};
    ASSERT_FALSE(desk.standing(asker));
    Request request{.id = "a"};
    EXPECT_EQ(desk.hold(request, asker, [] { return true; }).value().outcome, Outcome::kExpired);
  }
  EXPECT_EQ(desk.standing({.rule = "r", .process = 4}).value().outcome, Outcome::kExpired);
  desk.look();
  EXPECT_FALSE(desk.standing({.rule = "r", .process = 4}));
}

TEST(Desk, AnUnattendedRequestWaitsLongerOnlyIfSeen) {
  for (const bool seen : {false, true}) {
    Desk desk(kHour, false);
    Request request{.id = "a", .time_ns = unix_time_ns() - Desk::kGraceNs - kSecond};
    const auto answer = desk.hold(request, {.rule = "r"}, [&] {
      if (seen) desk.look();
      desk.decide("a", {.outcome = Outcome::kApproved});
      return true;
    });
    EXPECT_EQ(answer.value().outcome, seen ? Outcome::kApproved : Outcome::kExpired);
  }
}

TEST(Answers, AProgramPrintsANoteOrAnObject) {
  EXPECT_EQ(answer_from_output(" not\x1b today\n").note, "not\\x1b today");
  EXPECT_EQ(answer_from_output(R"({"scope": "rule"})").scope, Scope::kRule);
  for (const char* bad : {"{", R"({"scope": "always"})", R"({"only": 3})"})
    EXPECT_THROW(answer_from_output(bad), Error);
}

Request clean_request(const std::string& id) {
  return {.id = id,
          .subject = std::string(300, 'x'),
          .impact = {.paths = {"a", "b", "c/"}, .selectable = true, .fixed = {"c/"}}};
}

TEST(Board, AKeyNeverAnswersARequestThatNobodyCouldRead) {
  Board board;
  board.update({.held = {clean_request("1")}}, 0);
  EXPECT_FALSE(board.press("y", 1));
  EXPECT_FALSE(board.press("mno", kSecond));
  board.update({.held = {clean_request("2")}}, kSecond);
  EXPECT_FALSE(board.press("t yet\n", 5 * kSecond));
  EXPECT_FALSE(board.press("\x1b", 5 * kSecond));
  board.update({.held = {clean_request("2")}}, 5 * kSecond);
  EXPECT_EQ(board.press("y", 6 * kSecond).value().id, "2");
}

TEST(Board, FilesArePickedOneByOne) {
  Board board;
  board.update({.held = {clean_request("1")}}, 0);
  EXPECT_FALSE(board.press("fnyn", kSecond));
  EXPECT_THAT(board.press("y", kSecond).value().only.value(), ElementsAre("b", "c/"));
}

TEST(Board, FitsAnyTerminal) {
  Board board;
  board.update({.runs = {{"run"}}, .held = {clean_request("1")}, .recent = {{"event"}}}, 0);
  for (const size_t rows : {1, 2, 5, 24, 60}) {
    for (const size_t columns : {1, 2, 13, 40, 80}) {
      const std::vector<Line> lines = board.lines({rows, columns});
      EXPECT_EQ(lines.size(), rows);
      for (const Line& line : lines) EXPECT_LE(line.text.size(), columns);
    }
  }
}

}  // namespace
}  // namespace berm
