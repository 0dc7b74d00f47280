#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Guardrails : public EndToEnd {
 protected:
  Guardrails() {
    write("file");
    commit_workspace();
    write("file", "edited\n");
  }
};
BERM_SUITE(Guardrails, both_modes());

TEST_P(Guardrails, RefuseAHardResetHoweverItIsSpelled) {
  make_symlink(find_program("git"), "g");
  write("~/.gitconfig", "[alias]\nwipe = reset --hard\nbang = !git reset --hard\n");
  for (const char* script :
       {"git reset --hard", "git -C . reset HEAD --har", "./g reset --hard",
        "env -i /usr/bin/git -c a.b=c reset --hard", "echo --hard | xargs git reset",
        "$(git --exec-path)/git-reset --hard", "git wipe", "git bang", "git -c alias.x='reset --hard' x",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.x GIT_CONFIG_VALUE_0=wipe git x",
        "git -c alias.stash=wipe -c alias.y=wipe y",
        "$(ldd /bin/sh | grep -o '/[^ ]*/ld-[^ ]*') /usr/bin/git reset --hard"}) {
    EXPECT_THAT(run_shell(script), AllOf(Fails(), Refuses("commands.deny"), Refuses("git stash"))) << script;
    ASSERT_EQ(read("file"), "edited\n") << script;
  }
  EXPECT_THAT(run({"git", "reset", "--hard"}), AllOf(Exits(126), Refuses("commands.deny")));
  EXPECT_THAT(run({"git", "commit", "-qam", "reset --hard"}), Succeeds());
}

TEST_P(Guardrails, CanBeLifted) {
  policy("commands: {allow: [git reset --hard]}");
  EXPECT_THAT(run({"git", "reset", "--hard"}), Succeeds());
  EXPECT_EQ(read("file"), "original\n");
}

TEST_P(Guardrails, LeaveGitItsOwnResetsAndCleans) {
  write("untracked");
  EXPECT_THAT(run_shell("git stash -u && test ! -e untracked && grep original file && git stash pop"),
              Succeeds());
  EXPECT_EQ(read("file"), "edited\n");
}

TEST_P(Guardrails, SpareAThrowawayClone) {
  const std::string clone = "git clone -q --no-local . $TMPDIR/clone && cd $TMPDIR/clone && ";
  EXPECT_THAT(run_shell(clone + "git reset --hard && git clean -fd"), Succeeds());
  EXPECT_THAT(run_shell(clone + "git --work-tree=$OLDPWD reset --hard"), Refuses("commands.deny"));
  EXPECT_EQ(read("file"), "edited\n");
}

TEST_P(Guardrails, FlagHistoryRewrites) {
  EXPECT_THAT(run({"git", "commit", "-qam", "one"}), Succeeds());
  EXPECT_THAT(berm({"log", "--json"}), AllOf(Prints("commit"), Not(Prints("git.history_rewrite"))));
  EXPECT_THAT(run({"git", "commit", "-q", "--amend", "-m", "two"}), Succeeds());
  EXPECT_THAT(berm({"log", "--json"}), Prints("git.history_rewrite"));
}

using CommandRules = EndToEnd;
BERM_SUITE(CommandRules, both_modes());

TEST_P(CommandRules, OnlySparesTheWrappedProgram) {
  policy("commands: {only: [cat]}");
  write("a");
  EXPECT_THAT(run_shell("cat a"), AllOf(Succeeds(), Prints("original")));
  EXPECT_THAT(run_shell("exec rm a"), AllOf(Exits(126), Refuses("commands.only (cat)")));
  EXPECT_TRUE(exists("a"));
}

TEST_P(CommandRules, ShellFalseCoversScripts) {
  policy("commands: {shell: false, allow: [trusted]}");
  write("script", "#!/bin/sh\necho ran\n", 0755);
  write("trusted", "#!/usr/bin/env sh\necho ran\n", 0755);
  EXPECT_THAT(run({"env", "sh", "-c", "true"}), AllOf(Fails(), Refuses("commands.shell")));
  EXPECT_THAT(run({"nice", "-n1", "env", "-u", "X", "true"}), Succeeds());
  EXPECT_THAT(run({"timeout", "60", "./script"}), AllOf(Fails(), Refuses("commands.shell")));
  EXPECT_THAT(run({"timeout", "60", "./trusted"}), AllOf(Succeeds(), Prints("ran")));
  EXPECT_THAT(run({"./script"}), AllOf(Succeeds(), Prints("ran")));
}

TEST_P(CommandRules, AMessageReachesTheAgent) {
  policy("commands: {deny: [{match: deploy prod, message: Ask the operator.}]}");
  write("deploy", "#!/bin/sh\necho deployed\n", 0755);
  EXPECT_THAT(run_shell("sh deploy prod"), AllOf(Fails(), Refuses("Ask the operator.")));
  EXPECT_THAT(run_shell("./deploy test"), AllOf(Succeeds(), Prints("deployed")));
}

class Exempt : public EndToEnd {
 protected:
  void make_branches(int files) {
    write_files("src/f", files);
    commit_workspace();
    ASSERT_THAT(
        plain_shell(
            "git switch -qc src && for f in src/*; do echo other >$f; done && git commit -qam other && "
            "git switch -q main"),
        Exits(0));
  }
};
BERM_SUITE(Exempt, both_modes());

TEST_P(Exempt, ABranchSwitchOfManyFilesCompletes) {
  make_branches(500);
  EXPECT_THAT(run_shell("git switch -q src && git checkout -q main && git checkout -q src && echo x >new"),
              Succeeds());
  EXPECT_THAT(plain({"git", "status", "--porcelain"}).lines(), ElementsAre("?? new"));
  EXPECT_EQ(read("src/f500"), "other\n");
}

TEST_P(Exempt, CoversTheGitsThatGitRuns) {
  make_branches(5);
  policy("budget: {max_files: 2}");
  EXPECT_THAT(run({"git", "pull", "-q", "--ff-only", ".", "src"}), Succeeds());
  for (const char* name : {"src/f1", "src/f2", "src/f3"}) write(name, "edited\n");
  EXPECT_THAT(run({"git", "stash"}), Succeeds());
  EXPECT_EQ(read("src/f3"), "other\n");
}

TEST_P(Exempt, FollowsPosixSpawn) {
  make_branches(5);
  policy("budget: {max_files: 2}");
  EXPECT_THAT(run({"python3", "-c",
                   "import os; os.posix_spawnp('git', ['git', 'switch', 'src'], os.environ); os.wait()"}),
              Succeeds());
  EXPECT_EQ(read("src/f5"), "other\n");
}

TEST_P(Exempt, CoversNeitherDiscardsNorCopiesNorHooks) {
  make_branches(5);
  policy("budget: {max_files: 2}");
  const auto restore = [&] { ASSERT_THAT(plain_shell("git checkout -qf main"), Exits(0)); };
  ASSERT_THAT(plain_shell("for f in src/*; do echo edited >$f; done"), Exits(0));
  EXPECT_THAT(run({"git", "checkout", "--", "."}), Refuses("budget.max_files"));
  restore();
  EXPECT_THAT(run_shell("cp $(command -v git) $TMPDIR/git && $TMPDIR/git switch src"),
              Refuses("budget.max_files"));
  restore();
  write(".git/hooks/post-checkout", "#!/bin/sh\nexec rm -r src\n", 0755);
  EXPECT_THAT(run({"git", "switch", "src"}), Refuses("budget.max_files"));
  EXPECT_THAT(list("src"), SizeIs(3));
}

TEST_P(Exempt, CanNameAnotherProgram) {
  write_files("f", 3);
  policy("budget: {max_files: 1, exempt: [sed -i]}");
  EXPECT_THAT(run({"sed", "-i", "s/o/O/", "f1", "f2", "f3"}), Succeeds());
  EXPECT_THAT(run({"rm", "f1", "f2", "f3"}), Refuses("budget.max_files"));
}

class GitConfig : public EndToEnd {
 protected:
  GitConfig() {
    write("file");
    commit_workspace();
  }
};
BERM_SUITE(GitConfig, with_each_user(both_modes()));

TEST_P(GitConfig, OrdinaryWorkGoesThrough) {
  EXPECT_THAT(run_shell(R"(set -e
    git init -q --bare remote.git; git remote add origin "$PWD/remote.git"; git push -qu origin main
    git config user.name Name; git branch config; git branch -m config gitdir
    git worktree add -q -b topic tree; git -C tree commit -q --allow-empty -m x
    git worktree move tree moved; git worktree remove moved
    git worktree add -q old; mkdir .git/worktrees/aside; mv .git/worktrees/old .git/worktrees/aside/entry
    rm -r .git/worktrees/aside old
    git clone -q -b main remote.git clone; cp -r clone copy; rm -rf copy; git init -q fresh
    git -c protocol.file.allow=always submodule -q add -b main "$PWD/remote.git" module
    git commit -qm module; git submodule -q deinit module; git submodule -q update --init
    git sparse-checkout init)"),
              Succeeds());
}

TEST_P(GitConfig, NothingThatRunsAProgramGetsIn) {
  const std::string before = read(".git/config");
  write("bad", before + "[core]\nfsmonitor = x\n");
  for (const char* script :
       {"git config core.fsmonitor x", "git remote add x 'ext::sh -c x'", "cat bad >>.git/config",
        "rm .git/config", "cp bad new && mv new .git/config", "ln -sf ../bad .git/config",
        "ln .git/config linked", "cp bad .git/config.worktree",
        "cp .git/config open && exec 3>>open && mv open .git/config",
        "mkdir -p a && echo gitdir: ../x >a/.git", "mkdir -p b/x && cp bad b/x/config && mv b/x b/.git",
        "mkdir -p .git/d/x && echo ../../../e >.git/d/x/commondir && mv .git/d .git/worktrees",
        "mkdir -p .git/worktrees && mv .git/d/x .git/worktrees/x",
        "git init -q c && git -C c config core.pager x"}) {
    EXPECT_THAT(run_shell(script), AllOf(Fails(), Refuses("git.guard_config"))) << script;
    ASSERT_EQ(read(".git/config"), before) << script;
  }
  EXPECT_THAT(run_shell("echo x >.git/hooks/pre-commit"), AllOf(Fails(), Refuses()));
  policy("git: {guard_config: false}");
  EXPECT_THAT(run_shell("git config core.fsmonitor false"), Succeeds());
}

TEST_P(GitConfig, AConfigWrittenInPlaceIsCheckedAtTheEnd) {
  EXPECT_THAT(run_shell("mkdir -p a/.git && printf '[core]\\npager = x\\n' >a/.git/config"),
              Says("sets core.pager"));
}

}  // namespace
}  // namespace berm::test
