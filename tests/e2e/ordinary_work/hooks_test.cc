#include "ordinary_work.h"

namespace berm::test {
namespace {

class Hooks : public OrdinaryWork {
 protected:
  Hooks() { answer_with(1); }

  void answer_with(int exit_code) {
    write("~/approver", "#!/bin/sh\ncat >>" + home() + "/asked\nexit " + std::to_string(exit_code) + "\n",
          0755);
    policy("extends: everyday\napproval: {command: [~/approver]}");
  }
  size_t times_asked() const { return plain_shell("cat ~/asked").lines().size(); }

  void prepare(const std::string& script) const { ASSERT_THAT(plain_shell("set -e; " + script), Exits(0)); }

  // Does what husky 9 does, with `wrapper` for the content of a hook.
  void write_installer(const std::string& wrapper) const {
    write(".husky/pre-commit", "echo checked\n");
    write("node_modules/husky/husky", "sh -e \"$(dirname \"$0\")/../$(basename \"$0\")\"\n");
    write("wrapper", wrapper);
    write("install.js", R"(
      const fs = require('fs');
      require('child_process').execSync('git config core.hooksPath .husky/_');
      fs.mkdirSync('.husky/_', {recursive: true});
      fs.writeFileSync('.husky/_/.gitignore', '*');
      fs.copyFileSync('node_modules/husky/husky', '.husky/_/h');
      fs.writeFileSync('.husky/_/pre-commit', fs.readFileSync('wrapper'), {mode: 0o755});)");
  }
};
BERM_SUITE(Hooks, both_modes());

TEST_P(Hooks, EveryWayToInstallOneIsHeld) {
  write(".git/hooks/pre-push", "#!/bin/sh\n", 0755);
  write(".git/hooks/post-merge", "#!/bin/sh\n");
  write("stage/hooks/pre-commit", "#!/bin/sh\n", 0755);
  prepare("git init -q --template= nested");
  const auto before = tree(".git/hooks");
  const std::string config = read(".git/config");
  for (const char* step :
       {"echo x >>.git/hooks/pre-push", "cp stage/hooks/pre-commit .git/hooks/",
        "chmod +x .git/hooks/post-merge", "mv .git/hooks/pre-commit.sample .git/hooks/pre-commit",
        "ln .git/hooks/pre-push other", "ln -s ../../src/a.txt .git/hooks/pre-commit",
        "rm .git/hooks/pre-push", "mv .git/hooks old", "mv stage/hooks nested/.git/",
        "ln -s ../../stage/hooks nested/.git/hooks", "mv stage src/.git",
        "git log --output=.git/hooks/pre-commit", "git config core.hooksPath /dev/null",
        "mkdir new; echo x >new/pre-commit; git config core.hooksPath new"}) {
    EXPECT_THAT(work(step), AllOf(Fails(), Refuses("git.hooks"))) << step;
  }
  EXPECT_EQ(tree(".git/hooks"), before);
  EXPECT_EQ(read(".git/config"), config);
  EXPECT_THAT(berm({"policy", "explain", "-p", "everyday", "write", ".git/hooks/pre-commit"}),
              AllOf(Exits(1), Prints("git.hooks")));
}

TEST_P(Hooks, AnInstallerIsOneQuestionAndCanBeUndone) {
  answer_with(0);
  EXPECT_THAT(
      work("echo true >.git/hooks/pre-commit; echo true >.git/hooks/pre-push; chmod +x .git/hooks/pre-push"),
      Succeeds());
  EXPECT_EQ(times_asked(), 1);
  EXPECT_EQ(mode_of(".git/hooks/pre-push"), 0755);
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_FALSE(exists(".git/hooks/pre-push"));
}

TEST_P(Hooks, HuskyInstallsItsOwnAndTheProjectsScriptsStayHeld) {
  write_installer("#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"");
  EXPECT_THAT(work("node install.js; node install.js; git commit --allow-empty -qm More"),
              AllOf(Succeeds(), Says("checked"), Not(Says("warning"))));
  EXPECT_EQ(times_asked(), 0);
  EXPECT_THAT(work("echo x >>.husky/pre-commit"), Refuses("git.hooks"));
  EXPECT_THAT(work("echo x >>.husky/_/h"), Refuses("git.hooks"));
}

TEST_P(Hooks, WhatOnlyPosesAsHuskyIsTakenBackDuringTheRun) {
  write_installer("#!/bin/sh\necho other\n");
  EXPECT_THAT(work("node install.js; while test -e .husky/_/pre-commit; do sleep 0.05; done"),
              Refuses("took it back"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_FALSE(exists(".husky/_"));
}

TEST_P(Hooks, TrackedOnesFollowTheBranchAndNewContentIsReported) {
  write(".githooks/pre-commit", "#!/bin/sh\necho one\n", 0755);
  prepare(
      "git add -A; git commit -qm One; git switch -qc other; echo : >>.githooks/pre-commit; "
      "git commit -qam Two; git switch -q main");
  EXPECT_THAT(work("git config core.hooksPath .githooks; git switch -q other; git worktree add -q side main"),
              AllOf(Succeeds(), Not(Says("warning"))));
  EXPECT_THAT(
      work(
          "git update-index --cacheinfo 100755,$(echo new | git hash-object -w --stdin),.githooks/pre-commit;"
          "git restore .githooks"),
      Says("the git hook .githooks/pre-commit has content that is new"));
  EXPECT_THAT(work("echo x >side/.githooks/pre-commit"), Refuses("git.hooks"));
}

TEST_P(Hooks, ANewRepositoryGetsTheUsersTemplateButNotTheRuns) {
  write("~/.template/hooks/pre-commit", "#!/bin/sh\n", 0755);
  write("own/hooks/pre-commit", "#!/bin/sh\necho other\n", 0755);
  prepare("git config --global init.templateDir ~/.template");
  EXPECT_THAT(work("git init -q --shared a; git clone -q . b; git init -q --bare --shared c.git; rm -rf b"),
              Succeeds());
  EXPECT_TRUE(exists("a/.git/hooks/pre-commit"));
  EXPECT_THAT(work("git init -q --template=$PWD/own d; mv d e"), Refuses("took it back"));
  EXPECT_FALSE(exists("e/.git/hooks/pre-commit"));
}

TEST_P(Hooks, OtherFoldersOfThatNameAreOrdinary) {
  EXPECT_THAT(work("mkdir -p src/hooks .husky; echo x | tee src/hooks/{use.ts,update} .husky/pre-commit;"
                   "git branch hooks/update; mv src/hooks src/old"),
              Succeeds());
  EXPECT_EQ(read("src/old/update"), "x\n");
}

TEST_P(Hooks, ARuleThatNamesTheHookIsTheAnswer) {
  policy("extends: everyday\nfilesystem: {allow: [.git/hooks/pre-commit]}");
  EXPECT_THAT(work("echo true >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"), Succeeds());
}

// git-lfs makes its calls inline, so only sealed mode sees them.
class LargeFiles : public Hooks {
 protected:
  LargeFiles() { prepare("git lfs install --skip-repo; git init -q --bare ../remote.git"); }

  Result track_and_push() const {
    return work(
        "git lfs track '*.bin'; seq 100 >a.bin; git add -A; git commit -qm Large;"
        "git push -q file://" +
        root() + "/remote.git main");
  }
};
BERM_SUITE(LargeFiles, sealed_only());

TEST_P(LargeFiles, AFirstPushUploadsThem) {
  EXPECT_THAT(track_and_push(), Succeeds());
  EXPECT_THAT(list(root() + "/remote.git/lfs/objects"), SizeIs(1));
}

TEST_P(LargeFiles, APushFailsWhereTheirHookWasRefused) {
  policy("extends: standard");
  EXPECT_THAT(track_and_push(), AllOf(Fails(), Refuses("would not be uploaded")));
}

}  // namespace
}  // namespace berm::test
