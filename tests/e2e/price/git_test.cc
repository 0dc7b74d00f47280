#include "priced.h"

namespace berm::test {
namespace {

class GitCommands : public Priced {
 protected:
  // Each request is kept in ~/asked.
  void approve_all() {
    write("~/approver", "#!/bin/sh\ncat >>" + home() + "/asked\n", 0755);
    limits("max_files: 4, max_at_risk: 2, max_deletes: 3", "", "command: [" + path("~/approver") + "]");
  }

  void expect_held(const std::string& script, const std::string& list) {
    const std::string before = changes();
    EXPECT_THAT(work(script), AllOf(Fails(), Refuses("git.ask_before_loss"), Refuses("has: " + list + ".")))
        << script;
    EXPECT_EQ(changes(), before) << script;
  }
};
BERM_SUITE(GitCommands, both_modes());

TEST_P(GitCommands, AreFreeWhereNothingIsLostWhateverTheSubcommand) {
  policy("budget: {max_files: 1, max_deletes: 1}");
  EXPECT_THAT(work(R"(
    git worktree add -q .worktrees/x; git worktree remove .worktrees/x
    git cherry-pick other; git reset -q --keep HEAD~1; git -c alias.take='restore -s other' take .
    git stash -q; git rm -rq src; git commit -qm Gone; git revert --no-edit HEAD
    git clone -q . copy; git -c protocol.file.allow=always submodule -q add ./copy module)"),
              Succeeds());
  EXPECT_THAT(list("module/src"), SizeIs(6));
}

TEST_P(GitCommands, AreCountedWhereEditsAreLost) {
  policy("budget: {max_files: 2}");
  for (const char* script :
       {"git checkout -f main", "git switch --discard-changes main", "git read-tree --reset -u HEAD"}) {
    edit_sources();
    EXPECT_THAT(work(script), Refuses("budget.max_files")) << script;
    EXPECT_EQ(read("src/f6"), "edited\n") << script;
  }
}

TEST_P(GitCommands, ThatDiscardPassWithNothingToLose) {
  write("node_modules/a");
  write("out/a");
  EXPECT_THAT(work(R"(
    touch src/f1; git reset -q --hard; git reset -q --hard other; git reset -q --hard ORIG_HEAD
    git checkout -qf other; git switch -q --discard-changes main; git restore .; git clean -qfdx
    git checkout -q other -- .; git stash -q; echo more >>top; git restore top
    git init -q fresh; cd fresh; git fetch -q .. main; git reset -q --hard FETCH_HEAD)"),
              Succeeds());
  EXPECT_THAT(list(), ElementsAre(".git", ".gitignore", "fresh", "src", "top"));
  write("top", "ours\n");
  EXPECT_THAT(work("git commit -qam Ours; git merge other || git reset -q --hard"), Succeeds());
}

TEST_P(GitCommands, ThatDiscardAreHeldWithTheList) {
  write("src/f1", "edited\n");
  write("top", "staged\n");
  given("git add top");
  for (const char* script : {"git reset --hard", "git checkout -f", "git switch -f other",
                             "git checkout -fb new", "git checkout HEAD .", "git restore -SW :/",
                             "cd src; git -c alias.x='reset --hard' x", "git read-tree --reset -u HEAD"})
    expect_held(script, "src/f1, top");
  for (const char* script :
       {"git restore .", "git checkout src", "git checkout -- src/f1", "git -C src restore f1",
        "git checkout-index -fa", "echo more >>src/f1; git restore src/f1"})
    expect_held(script, "src/f1");
  EXPECT_THAT(work("git restore src/f2 top; git restore --staged top; git checkout -qb new"), Succeeds());
}

TEST_P(GitCommands, AreHeldForUntrackedFilesThatWouldGo) {
  given("git rm -q top; git commit -qm Gone");
  write("top", "mine\n");
  write(".env", "key\n");
  expect_held("git reset --hard other", "top");
  expect_held("git clean -f", "top");
  expect_held("git clean -fx", ".env, top");
  EXPECT_THAT(work("git reset --hard"), Succeeds());
  EXPECT_THAT(work("git --git-dir=.git reset --hard"), Refuses("cannot tell"));
}

TEST_P(GitCommands, RemoveAWorkTreeByForceOnlyIfNoWorkIsInIt) {
  given("git worktree add -q .trees/x; cd .trees/x; echo edited >top; echo mine >notes; echo copy >.env");
  expect_held("git worktree remove -f .trees/x", ".trees/x/notes, .trees/x/top");
  EXPECT_THAT(work("git -C .trees/x stash -qu; git worktree remove -f .trees/x"), Succeeds());
  EXPECT_THAT(list(".trees"), SizeIs(0));
}

TEST_P(GitCommands, AreHeldForEditsInASubmoduleThatTheyWouldReach) {
  given("git -c protocol.file.allow=always submodule -q add $PWD module; git commit -qm Module");
  write("module/top", "edited\n");
  EXPECT_THAT(work("git reset -q --hard"), Succeeds());
  expect_held("git -c Submodule.Recurse reset --hard", "module/top");
  expect_held("git submodule deinit -f module", "module/top");
  write("module/notes", "mine\n");
  expect_held("git reset --recurse-submodules --hard", "module/top");
  expect_held("git submodule deinit -f module", "module/notes, module/top");
  given("git config submodule.recurse true");
  expect_held("git checkout -f", "module/top");
  EXPECT_THAT(work("git -C module stash -qu; git reset -q --hard; git submodule -q deinit -f --all"),
              Succeeds());
  EXPECT_THAT(list("module"), SizeIs(0));
}

TEST_P(GitCommands, EachDoubtfulSettingIsAQuestionOfItsOwn) {
  approve_all();
  EXPECT_THAT(work("git clone -q -c alias.one=status -c alias.two=log . copy"), Succeeds());
  EXPECT_THAT(plain_shell("cat ~/asked").lines(),
              ElementsAre(HasSubstr("alias.one"), HasSubstr("alias.two")));
}

TEST_P(GitCommands, OnceApprovedAreNotStoppedByABudget) {
  approve_all();
  edit_sources();
  write_files("drafts/f", 5);
  given("for f in drafts/*; do echo $f >$f; done");
  EXPECT_THAT(work("git reset --hard; git clean -fd"), Succeeds());
  EXPECT_EQ(changes(), "");
  EXPECT_THAT(plain_shell("cat ~/asked").lines(),
              ElementsAre(HasSubstr(R"("paths":["src/f1","src/f2",)"), HasSubstr(R"("paths":["drafts/"])")));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(read("src/f6"), "edited\n");
}

TEST_P(GitCommands, NeedNoApprovalIfAllowed) {
  limits("max_at_risk: 2", "commands: {allow: [git restore]}");
  write("top", "edited\n");
  EXPECT_THAT(work("git restore ."), AllOf(Succeeds(), Not(Says("warning"))));
  limits("max_at_risk: 2", "commands: {deny: [git reset --hard]}");
  EXPECT_THAT(work("git reset --hard"), Refuses("commands.deny"));
}

TEST_P(GitCommands, EndARefusalInACommandThatMendsIt) {
  const auto mend_and_retry = [&](const std::string& script) {
    const std::string said = work(script).err;
    const size_t start = said.find("`berm allow ");
    ASSERT_NE(start, std::string::npos) << said;
    const size_t words = start + std::string_view("`berm").size();
    ASSERT_THAT(plain_shell(berm_path() + said.substr(words, said.find('`', words) - words)), Exits(0));
    EXPECT_THAT(work(script), Succeeds());
  };
  write("top", "edited\n");
  mend_and_retry("git reset -q --hard");
  limits("max_files: 4", "filesystem: {read_only: [src]}");
  mend_and_retry("git switch -q other");
  EXPECT_EQ(read("src/f6"), "other\n");
}

// As lint-staged and pre-commit do it.
TEST_P(GitCommands, LetAHookSetUnstagedWorkAsideAndBringItBack) {
  const std::string by_stash = R"(
    git stash store -q $(git stash create); git checkout --force -- top; echo fixed >>top
    git reset -q --hard HEAD; git stash apply -q --index; git stash drop -q)";
  const std::string by_patch = R"(
    git diff-index --binary $(git write-tree) -- >$TMPDIR/patch; git checkout -- .; git apply $TMPDIR/patch)";
  given("git worktree add -q .trees/x");
  for (const auto& [preset, hook] :
       {std::pair("standard", by_stash), {"everyday", by_stash}, {"everyday", by_patch}}) {
    policy(std::string("extends: ") + preset);
    write(".git/hooks/pre-commit", "#!/bin/sh -e" + hook + "\necho linted; exit 1\n", 0755);
    for (const std::string place : {".", ".trees/x"}) {
      given("cd " + place + "; echo staged >top; git add top; echo unstaged >>top");
      EXPECT_THAT(work("cd " + place + "; git commit -m x"), AllOf(Exits(1), Says("linted"), Not(Refuses())))
          << preset << hook;
      EXPECT_EQ(read(place + "/top"), "staged\nunstaged\n");
    }
  }
}

TEST_P(GitCommands, ThatCouldNotFinishAreRefusedBeforeTheyStart) {
  given("git clone -q . ~/project");
  change_directory("~/project/src");
  policy("extends: standard");
  for (const char* script : {"git switch other", "git checkout origin/other", "git merge origin/other",
                             "git pull -q --ff-only origin other", "git rebase origin/other",
                             "git cherry-pick origin/other", "git reset --keep origin/other"}) {
    EXPECT_THAT(work(script), AllOf(Fails(), Refuses("half way"), Refuses("project/top"))) << script;
    EXPECT_THAT(plain_shell("git status --porcelain; git branch --format='%(refname)'; cat f1"),
                Answers("refs/heads/main original"));
  }
  write("~/project/top", "edited\n");
  EXPECT_THAT(work("git stash"), Refuses("half way"));
  EXPECT_THAT(work("git switch -qc topic; git checkout origin/other -- .; git stash -q -- .; git stash list"),
              AllOf(Exits(0), Prints("stash@{0}")));
}

}  // namespace
}  // namespace berm::test
