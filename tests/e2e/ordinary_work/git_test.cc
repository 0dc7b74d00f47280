#include "ordinary_work.h"

namespace berm::test {
namespace {

using Git = OrdinaryWork;
BERM_SUITE(Git, with_each_user(both_modes()));

TEST_P(Git, ADaysWork) {
  EXPECT_THAT(work(R"(
    git switch -qc topic
    echo two >>src/a.txt; git commit -qam Two
    git mv src/a.txt src/b.txt; git commit -qm Move
    git switch -q main; echo c >c.txt; git add c.txt; git commit -qm C
    git rebase -q main topic
    echo draft >>c.txt; git stash -q; git stash pop -q; git commit -qam Draft
    git switch -q main; git merge -q topic; git tag v1; git gc -q; git fsck --no-dangling
    git status --porcelain --ignored; git rev-list --count HEAD)"),
              AllOf(Succeeds(), Answers("5")));
  EXPECT_THAT(plain({"git", "status", "--porcelain", "--ignored"}), AllOf(Exits(0), Answers("")));
}

TEST_P(Git, StartsANewRepository) {
  remove(".git");
  EXPECT_THAT(work("git init -q -b main; git add -A; git commit -qm First; git rev-list --count HEAD"),
              AllOf(Exits(0), Answers("1")));
}

TEST_P(Git, ClonesIntoTheTempDirectory) {
  EXPECT_THAT(
      work("git clone -q . $TMPDIR/copy; cd $TMPDIR/copy; git commit -q --allow-empty -m More; cat src/*"),
      AllOf(Exits(0), Answers("one")));
}

TEST_P(Git, CommitsFromASubdirectory) {
  change_directory("src");
  EXPECT_THAT(work("echo two >>a.txt; git add a.txt; git commit -qm Two"), Succeeds());
  EXPECT_THAT(plain({"git", "log", "-1", "--format=%s"}), Answers("Two"));
}

TEST_P(Git, CommitsInALinkedWorktree) {
  ASSERT_THAT(plain_shell("git worktree add -q -b side ~/side"), Succeeds());
  change_directory("~/side");
  EXPECT_THAT(work("echo two >>src/a.txt; git add -A; git commit -qm Two"), Succeeds());
  EXPECT_THAT(plain({"git", "-C", workspace(), "log", "-1", "--format=%s", "side"}), Answers("Two"));
}

TEST_P(Git, CommitsInASubmodule) {
  ASSERT_THAT(
      plain_shell("git clone -q . ~/part && git -c protocol.file.allow=always submodule -q add ~/part part"),
      Succeeds());
  EXPECT_THAT(work("cd part; echo two >>src/a.txt; git commit -qam Two; cd ..; git commit -qam Part"),
              Succeeds());
  change_directory("part");
  EXPECT_THAT(work("echo three >>src/a.txt; git add -A; git commit -qm Three"), Succeeds());
  EXPECT_THAT(plain({"git", "log", "-2", "--format=%s"}), Answers("Three Two"));
}

TEST_P(Git, SwitchesBetweenBranchesThatDifferInFiveHundredFiles) {
  write_files("many/", 500);
  ASSERT_THAT(plain_shell("git add -A && git commit -qm Many && git switch -qc other && "
                          "for f in many/*; do echo other >$f; done && git commit -qam Other"),
              Succeeds());
  EXPECT_THAT(work("git switch -q main; git status --porcelain; cat many/* | uniq"),
              AllOf(Succeeds(), Answers("original")));
}

}  // namespace
}  // namespace berm::test
