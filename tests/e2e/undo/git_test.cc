#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class UndoInGit : public EndToEnd {
 protected:
  UndoInGit() {
    write("tracked");
    write(".gitignore", "*.log\n");
    commit_workspace();
  }

  std::string head() const { return plain({"git", "rev-parse", "HEAD"}).out; }
  std::string status() const { return plain({"git", "status", "--porcelain"}).out; }
  Result fsck() const { return plain({"git", "fsck", "--full"}); }
};
BERM_SUITE(UndoInGit, both_modes());

TEST_P(UndoInGit, BringsBackADeletedRepositoryWithUntrackedAndIgnoredFiles) {
  policy("extends: base\nfilesystem: {allow: [.]}");
  write("untracked");
  write("ignored.log");
  const auto before = tree();
  ASSERT_THAT(run_shell("rm -rf .git .gitignore *"), Succeeds());
  ASSERT_THAT(list(), IsEmpty());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
  EXPECT_THAT(fsck(), Succeeds());
}

TEST_P(UndoInGit, TakesBackACommitButKeepsItsObjectsEvenAfterGitStatus) {
  const std::string first = head();
  ASSERT_THAT(run_shell("echo new > tracked && git commit -qam second"), Succeeds());
  const std::string second = head();
  const std::string index = read(".git/index");
  ASSERT_THAT(plain_shell("touch -d 2001-02-03 .gitignore; git status"), Succeeds());
  ASSERT_NE(read(".git/index"), index);

  EXPECT_THAT(berm({"diff", "--stat"}), AllOf(Not(Prints(".git/")), Says("inside git's directory")));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(head(), first);
  EXPECT_EQ(status(), "");
  EXPECT_THAT(plain({"git", "show", second.substr(0, 12) + ":tracked"}), Prints("new"));
  EXPECT_THAT(fsck(), Succeeds());
}

TEST_P(UndoInGit, LeavesRefsAndIndexTogetherOnceEitherHasMovedOn) {
  for (const char* later : {"git commit -q --allow-empty -m mine", "echo $$ > mine; git add mine",
                            "git switch -qc other", "git pack-refs --all"}) {
    ASSERT_THAT(run_shell("echo $$ >> tracked && git commit -qam agent"), Succeeds());
    ASSERT_THAT(plain_shell(later), Succeeds());
    const auto repository = tree(".git");
    EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("skipped   .git/index"), Prints("restored  tracked")))
        << later;
    EXPECT_EQ(tree(".git"), repository) << later;
  }
}

TEST_P(UndoInGit, DeletesNoBranchThatAWorkTreeHasSinceCheckedOut) {
  ASSERT_THAT(run({"git", "branch", "topic"}), Succeeds());
  ASSERT_THAT(plain({"git", "worktree", "add", "-q", path("~/other"), "topic"}), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(1));
  EXPECT_THAT(plain({"git", "-C", path("~/other"), "rev-parse", "HEAD"}), Succeeds());
}

TEST_P(UndoInGit, IsNotHeldUpByWorkOnAnotherWorkTreesBranch) {
  ASSERT_THAT(plain({"git", "worktree", "add", "-q", path("~/other")}), Succeeds());
  const std::string first = head();
  ASSERT_THAT(run_shell("echo new > tracked && git commit -qam second"), Succeeds());
  ASSERT_THAT(plain({"git", "-C", path("~/other"), "merge", "-q", "main"}), Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(head(), first);
  EXPECT_THAT(fsck(), Succeeds());
}

TEST_P(UndoInGit, RemovesARepositoryThatTheRunMadeUnlessItHasBeenUsed) {
  const std::string script = "git init -q sub && cd sub && echo x > a && git add a && git commit -qm a";
  ASSERT_THAT(run_shell(script), Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_FALSE(exists("sub"));

  ASSERT_THAT(run_shell(script), Succeeds());
  ASSERT_THAT(plain({"git", "-C", "sub", "tag", "mine"}), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(1));
  EXPECT_THAT(plain({"git", "-C", "sub", "show", "mine:a"}), Prints("x"));
}

TEST_P(UndoInGit, GivesBackTheAgentsOwnWorkThatItWiped) {
  policy("commands: {allow: [git checkout]}");
  ASSERT_THAT(run_shell("echo one > tracked; echo two hours > tracked; git checkout -- ."), Succeeds());
  ASSERT_EQ(read("tracked"), "original\n");
  const std::string event = berm({"log", "--json", "--action", "delete", "--path", "tracked"}).out;
  EXPECT_THAT(
      berm({"undo", "--to", std::to_string(std::stoi(event.substr(event.find(':') + 1))), "--", "tracked"}),
      Succeeds());
  EXPECT_EQ(read("tracked"), "two hours\n");
}

}  // namespace
}  // namespace berm::test
