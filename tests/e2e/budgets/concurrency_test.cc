// Budgets are exact however many threads and processes spend them at once.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Concurrency = EndToEnd;
BERM_SUITE(Concurrency, every_variant());

TEST_P(Concurrency, SixteenParallelRmDeleteExactlyTheBudget) {
  policy("budget: {max_deletes: 20}");
  const std::string script = "ls | xargs -n 10 -P 16 rm";
  write_files("f", 160);
  ASSERT_THAT(plain_shell(script), Succeeds());
  ASSERT_THAT(list(), IsEmpty());
  write_files("f", 160);
  EXPECT_THAT(run_shell(script), AllOf(Fails(), Refuses("budget.max_deletes")));
  EXPECT_THAT(list(), SizeIs(140));
}

TEST_P(Concurrency, ThreadsOfSeveralProcessesCreateExactlyTheBudget) {
  policy("budget: {max_files: 50}");
  const std::string race = "forks 4 threads 4 repeat 10 mkstemp newXXXXXX";
  ASSERT_THAT(plain({driver(), "chdir " + home(), race}), Answers("ok ok*160"));
  EXPECT_THAT(drive({race}), Answers("EDQUOT*110,ok*50"));
  EXPECT_THAT(list(), SizeIs(50));
}

TEST_P(Concurrency, OneFileChangedByManyCostsOne) {
  policy("budget: {max_files: 2}");
  EXPECT_THAT(drive({"forks 8 repeat 20 write shared", "write a", "write b"}), Answers("ok*160 ok EDQUOT"));
}

TEST_P(Concurrency, OnlyTheWinnerOfARaceToDeletePays) {
  policy("budget: {max_deletes: 21}");
  const Words race = {"threads 8 repeat 20 unlink f{i}", "unlink f21", "unlink f22"};
  write_files("f", 22);
  ASSERT_THAT(plain(Words{driver()} + race), Answers("ENOENT*140,ok*20 ok ok"));
  write_files("f", 22);
  EXPECT_THAT(drive(race), Answers("ENOENT*140,ok*20 ok EDQUOT"));
}

TEST_P(Concurrency, RefundsLeaveTheBudgetWhole) {
  policy("budget: {max_files: 8}");
  EXPECT_THAT(drive({"forks 8 repeat 25 write a{t} ; rename a{t} b{t} ; unlink b{t}", "repeat 9 write c{i}"}),
              Answers("ok*600 EDQUOT,ok*8"));
}

}  // namespace
}  // namespace berm::test
