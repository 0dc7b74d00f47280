// What each budget charges for, and what it gives back.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Counting : public EndToEnd {
 protected:
  Counting() { write_files("old", 5); }
};
BERM_SUITE(Counting, with_static_driver(both_modes()));

TEST_P(Counting, StopsAtMaxFilesAndStillReads) {
  policy("budget: {max_files: 3}");
  EXPECT_THAT(
      drive({"write new", "write old1", "unlink old2", "write newer", "write old3", "unlink old3",
             "chmod old3 0600", "read old3"}),
      AllOf(Answers("ok ok ok EDQUOT EDQUOT EDQUOT EDQUOT original"), Refuses("budget.max_files (3)")));
  EXPECT_THAT(list(), ElementsAre("new", "old1", "old3", "old4", "old5"));
}

TEST_P(Counting, ChargesAFileOnceHoweverItIsSpelledOrChanged) {
  policy("budget: {max_files: 1}");
  make_symlink("old1", "alias");
  EXPECT_THAT(drive({"repeat 5 write old1", "append ./old1", "write alias", "chmod " + path("old1") + " 0600",
                     "forks 1 write old1", "unlink old1", "write old1", "write old2"}),
              Answers("ok*5 ok ok ok ok ok ok EDQUOT"));
}

TEST_P(Counting, ChargesNothingForDirectoriesOrReads) {
  policy("budget: {max_files: 1, max_deletes: 0}");
  make_directory("empty");
  EXPECT_THAT(drive({"repeat 5 mkdir d{i} 0755 ; open old{i}", "rmdir d1", "rmdir empty", "chmod d2 0700",
                     "write d2/a", "write d2/b"}),
              Answers("ok*10 ok ok ok ok EDQUOT"));
}

TEST_P(Counting, ChargesNothingForAFailedOrRefusedCall) {
  policy("budget: {max_files: 1, max_deletes: 1, max_writes: 1}\nfilesystem: {read_only: [old5]}");
  make_directory("directory");
  EXPECT_THAT(drive({"unlink missing", "open old1 wronly|creat|excl 0644", "rename old2 directory",
                     "truncate old3 -1", "removexattr old3 user.missing", "unlink old5", "rename old2 old5",
                     "unlink old4", "unlink old3"}),
              Answers("ENOENT EEXIST EISDIR EINVAL ENODATA EACCES EACCES ok EDQUOT"));
}

TEST_P(Counting, ChargesNoBudgetWhenAnotherRefuses) {
  policy("budget: {max_files: 1, max_deletes: 0}");
  EXPECT_THAT(drive({"unlink old1", "write old2", "write old3"}), Answers("EDQUOT ok EDQUOT"));
}

TEST_P(Counting, LeavesOtherErrorsAloneWhenUsedUp) {
  policy("budget: {max_files: 0}");
  EXPECT_THAT(drive({"unlink missing", "open old1 wronly|creat|excl 0644", "write missing/a"}),
              AllOf(Succeeds(), Answers("ENOENT EEXIST ENOENT")));
}

TEST_P(Counting, ChargesNothingForScratchOrUncountedFiles) {
  policy("budget: {max_files: 0, max_deletes: 0, max_writes: 0}\nfilesystem: {uncounted: [logs]}");
  write("logs/old");
  EXPECT_THAT(drive({"mkdir node_modules 0755", "repeat 3 write node_modules/{i} ; write logs/{i}",
                     "unlink logs/old", "write new"}),
              Answers("ok ok*6 ok EDQUOT"));
}

TEST_P(Counting, RefundsAFileThatWasMadeAndRemoved) {
  policy("budget: {max_files: 1, max_deletes: 0}");
  EXPECT_THAT(drive({"repeat 10 write new{i} ; unlink new{i}", "write kept", "write another"}),
              Answers("ok*20 ok EDQUOT"));
}

TEST_P(Counting, MovesTheChargeWithANewFile) {
  policy("budget: {max_files: 2}");
  EXPECT_THAT(drive({"write a", "rename a b", "rename b c", "write d", "write a"}),
              Answers("ok ok ok ok EDQUOT"));
}

TEST_P(Counting, DoesNotRefundAnOldFileThatWasChangedAndRemoved) {
  policy("budget: {max_files: 1}");
  EXPECT_THAT(drive({"write old1", "unlink old1", "write old1", "unlink old1", "write old2"}),
              Answers("ok ok ok ok EDQUOT"));
}

TEST_P(Counting, ChargesOneForASaveThroughATempFileEvenAtTheCap) {
  policy("budget: {max_files: 1, max_deletes: 0}");
  EXPECT_THAT(
      drive({"repeat 3 write old1.tmp ; rename old1.tmp old1", "write old2.tmp", "rename old2.tmp old2"}),
      Answers("ok*6 ok EDQUOT"));
  EXPECT_EQ(read("old1") + read("old2"), "changed\noriginal\n");
}

TEST_P(Counting, ChargesOneForASaveThroughAnyName) {
  policy("budget: {max_files: 2}");
  EXPECT_THAT(drive({"write draft ; rename draft old1", "write old2", "write old3"}),
              Answers("ok*2 ok EDQUOT"));
}

TEST_P(Counting, ChargesOneForASaveThatMovesTheOriginalAside) {
  policy("budget: {max_files: 1, max_deletes: 1}");
  EXPECT_THAT(drive({"repeat 3 rename old1 old1~ ; write old1 ; unlink old1~", "write old2"}),
              Answers("ok*9 EDQUOT"));
}

TEST_P(Counting, ChargesForAnOldFileWithATempName) {
  policy("budget: {max_files: 0}");
  write("notes.tmp");
  EXPECT_THAT(drive({"write new.tmp", "write notes.tmp", "unlink notes.tmp", "rename old1 old1.tmp"}),
              Answers("ok EDQUOT EDQUOT EDQUOT"));
}

TEST_P(Counting, ChargesAnAnonymousFileWhenItIsLinked) {
  policy("budget: {max_files: 1}");
  EXPECT_THAT(
      drive({"a=open . tmpfile|wronly 0640", "b=open . tmpfile|wronly 0640", "put {a}",
             "linkat cwd /proc/self/fd/{a} cwd a at_follow", "linkat cwd /proc/self/fd/{b} cwd b at_follow"}),
      Answers("ok ok ok ok EDQUOT"));
  EXPECT_EQ(tree().at("a"), "file 640 changed\n");
}

TEST_P(Counting, ChargesOneForRenamingAFileOrADirectory) {
  policy("budget: {max_files: 2, max_deletes: 0}");
  write_files("directory/", 5);
  EXPECT_THAT(drive({"rename old1 moved", "rename directory renamed", "rename old2 moved2"}),
              Answers("ok ok EDQUOT"));
}

TEST_P(Counting, ChargesEachFileOfADirectoryThatBecomesUncounted) {
  policy("budget: {max_files: 4}\nfilesystem: {uncounted: [logs]}");
  make_directory("logs");
  write_files("five/", 5);
  write_files("four/deep/", 4);
  EXPECT_THAT(drive({"rename five logs/five", "rename four logs/four", "write old1"}),
              Answers("EDQUOT ok EDQUOT"));
}

TEST_P(Counting, ChargesAFileThatIsMovedIntoOrOutOfScratch) {
  policy("budget: {max_files: 2}");
  write_files("node_modules/", 2);
  EXPECT_THAT(drive({"rename old1 node_modules/a", "rename node_modules/1 new", "rename old2 node_modules/b",
                     "rename node_modules/2 newer"}),
              Answers("ok ok EDQUOT EDQUOT"));
}

TEST_P(Counting, DeletesCountOnlyFilesFromBeforeTheRun) {
  policy("budget: {max_deletes: 2}");
  EXPECT_THAT(drive({"repeat 5 unlink old{i}", "write new ; unlink new"}),
              AllOf(Answers("EDQUOT*3,ok*2 ok*2"), Refuses("budget.max_deletes (2)")));
}

TEST_P(Counting, ADeleteIsGivenBackWhenThePathIsMadeAgain) {
  policy("budget: {max_deletes: 1}");
  EXPECT_THAT(drive({"repeat 3 unlink old{i} ; write old{i}", "unlink old1", "unlink old4"}),
              Answers("ok*6 ok EDQUOT"));
}

TEST_P(Counting, ARenameDoesNotMakeADeleteFree) {
  policy("budget: {max_deletes: 0}");
  write("directory/a");
  make_directory("node_modules");
  EXPECT_THAT(drive({"rename old1 moved", "unlink moved", "rename old2 old2.tmp", "unlink old2.tmp",
                     "rename directory renamed", "unlink renamed/a", "rename old3 node_modules/a"}),
              Answers("ok EDQUOT ok EDQUOT ok EDQUOT EDQUOT"));
}

TEST_P(Counting, WritesCountEveryChange) {
  policy("budget: {max_writes: 3}");
  EXPECT_THAT(drive({"repeat 5 write old1"}),
              AllOf(Answers("EDQUOT*2,ok*3"), Refuses("budget.max_writes (3)")));
}

TEST_P(Counting, AChildProcessStartsAtZero) {
  policy("budget: {max_files_per_process: 2}");
  EXPECT_THAT(drive({"repeat 3 write old{i}", "forks 2 repeat 3 write child{t}-{i}", "write old1"}),
              AllOf(Answers("EDQUOT,ok*2 EDQUOT*2,ok*4 ok"), Refuses("budget.max_files_per_process (2)")));
}

TEST_P(Counting, AProcessKeepsItsCountAcrossExecAndThreads) {
  policy("budget: {max_files_per_process: 3}");
  EXPECT_THAT(drive({"write a", "threads 1 write b", "become {self} repeat 3 write c{i}"}),
              Answers("ok ok EDQUOT*2,ok"));
}

TEST_P(Counting, StartsOverAfterAQuietSpell) {
  const Words calls = {"write old1", "usleep 1100000", "write old2"};
  policy("budget: {max_files: 1, refill: 1s}");
  EXPECT_THAT(drive(calls), Answers("ok ok ok"));
  policy("budget: {max_files: 1, refill: 10min}");
  EXPECT_THAT(drive({"write old1", "write old2"}), Answers("ok EDQUOT"));
}

// As under a home directory that is kept in git.
TEST_P(Counting, AppliesInAWorkspaceThatAnOuterRepositoryIgnores) {
  policy("budget: {max_files: 1}");
  write(root() + "/.gitignore", "*\n");
  ASSERT_THAT(plain({"git", "init", "-q", root()}), Exits(0));
  EXPECT_THAT(drive({"write old1", "write old2"}), Answers("ok EDQUOT"));
}

TEST_P(Counting, EachRunHasItsOwnBudget) {
  policy("budget: {max_deletes: 1}");
  EXPECT_THAT(drive({"unlink old1", "unlink old2"}), Answers("ok EDQUOT"));
  EXPECT_THAT(drive({"unlink old2", "unlink old3"}), Answers("ok EDQUOT"));
}

}  // namespace
}  // namespace berm::test
