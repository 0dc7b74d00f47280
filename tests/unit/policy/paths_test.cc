#include "loading.h"
#include "policy/compile/keys.h"
#include "policy/presets/presets.h"

namespace berm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Paths : public Loading {
 protected:
  void expect_class(const char* expected, const Words& names) const {
    for (const std::string& name : names) EXPECT_EQ(class_of(name), expected) << name;
  }
};

TEST_F(Paths, EveryPresetLoadsAndItsRulesAreWellFormed) {
  for (const std::string& name : preset_names()) {
    request.file = name;
    ASSERT_EQ(error_of(), "") << name;
    Draft draft;
    static_cast<Policy&>(draft) = loaded;
    const auto check = [&](RuleCheck problem, const std::vector<Rule>& rules) {
      for (const Rule& rule : rules)
        EXPECT_EQ(problem != nullptr ? problem(rule.text) : "", "") << rule.origin.where();
    };
    for (const Key& key : all_keys()) {
      if (const auto* list = std::get_if<RulesKey>(&key.type)) check(list->check, list->field(draft));
      if (const auto* only = std::get_if<OnlyKey>(&key.type)) {
        check(only->check, only->field(draft).value_or(std::vector<Rule>()));
      }
    }
  }
}

TEST_F(Paths, StandardClassesAFreshAccount) {
  write("~/.ssh/id.pub");
  EXPECT_THAT(load().warnings, IsEmpty());
  expect_class("guarded", {".", "src/a.cc", "build/a.o"});
  expect_class("uncounted", {".git", ".git/config", ".git/hooks/update.sample", ".git/refs/heads/hooks"});
  expect_class("scratch", {"/tmp/x", "/dev/null", "/dev/pts/3", "a/node_modules/b", "~/.cache/pip/x"});
  expect_class("read_only", {"/etc/passwd", "/dev/sda", "~/.bashrc", "~/.cargo/bin/x", "~/.cargo/config.toml",
                             "~/.ssh/config", "~/.ssh/id.pub", ".git/hooks/update", ".git/commondir",
                             "a/.git/hooks/update"});
  expect_class("deny", {"~/.ssh/id", "~/.ssh/late.pub", "~/.aws/credentials", state()});
  EXPECT_TRUE(match("~/.cache").flags & kRuleMayMakeDirectory);
  EXPECT_TRUE(match(".git/hooks").flags & kRuleMayMakeDirectory);
}

TEST_F(Paths, TheWorkspaceOutranksThePlaceThatItIs) {
  for (const std::string& place : {std::string("/tmp"), home()}) {
    request.workspace = place;
    request.file = "standard";
    load();
    expect_class("guarded", {place + "/a"});
    expect_class("deny", {"~/.ssh/id"});
    expect_class("read_only", {"~/.config/berm/berm.yaml"});
    request.file = "read-only";
    load();
    expect_class("read_only", {place + "/a"});
  }
}

TEST_F(Paths, DraftAddsNothingToTheRepository) {
  commit_workspace();
  EXPECT_TRUE(load("extends: draft").limits.keep_existing);
  expect_class("guarded", {"new"});
  expect_class("read_only", {".git/hooks/update", ".git/objects/ab", "sub/.git"});
}

TEST_F(Paths, VariablesExpandAndTheirValuesAreLiteral) {
  load("filesystem: {scratch: [$PLACE/x], deny: [\"${PLACE:-~/other}\", a$$b]}");
  expect_class("read_only", {"/x"});
  expect_class("deny", {"~/other", "a$b"});
  setenv("PLACE", path("~/a*").c_str(), 1);
  load();
  expect_class("scratch", {"~/a*/x"});
  expect_class("read_only", {"~/ab/x", "~/other"});
}

TEST_F(Paths, PresetsFollowTheXdgVariables) {
  setenv("XDG_CONFIG_HOME", path("~/conf").c_str(), 1);
  setenv("XDG_CACHE_HOME", path("~/c").c_str(), 1);
  load();
  expect_class("deny", {"~/conf/gcloud", "~/.config/gcloud"});
  expect_class("scratch", {"~/c/pip"});
}

TEST_F(Paths, SymlinkedSecretsAreHiddenWhereTheyLive) {
  write("~/dotfiles/aws/credentials");
  write("~/dotfiles/key");
  write("~/dotfiles/ssh_config");
  make_symlink("dotfiles/aws", "~/.aws");
  make_symlink("../dotfiles/key", "~/.ssh/id");
  make_symlink("../dotfiles/ssh_config", "~/.ssh/config");
  make_symlink("/dev/null", "~/.netrc");
  load();
  expect_class("deny", {"~/dotfiles/aws/credentials", "~/dotfiles/key", "~/.aws"});
  expect_class("read_only", {"~/dotfiles/ssh_config"});
  expect_class("scratch", {"/dev/null"});
}

TEST_F(Paths, APlantedSymlinkDoesNotAimAPresetsGrant) {
  make_directory("~/bin");
  make_symlink("../bin", "~/.cache/pip");
  EXPECT_THAT(load().warnings, ElementsAre(HasSubstr("is a symlink")));
  expect_class("read_only", {"~/bin/x"});
  EXPECT_THAT(load("filesystem: {scratch: ~/.cache/pip}").warnings, IsEmpty());
  expect_class("scratch", {"~/bin/x"});
}

TEST_F(Paths, RulesThatCannotMeanWhatTheySeemToGetAWarning) {
  make_symlink(home(), "out");
  make_directory("[id]");
  EXPECT_THAT(
      load("filesystem: {scratch: out, deny: [\"*.{pem,key}\", \"a, b\", \"[id]\"], allow: ~/.ssh/*.txt}")
          .warnings,
      ElementsAre(HasSubstr("through a symlink"), HasSubstr("taken literally"), HasSubstr("one path"),
                  HasSubstr("has no effect")));
}

TEST_F(Paths, NothingReopensBermsOwnFiles) {
  request.own_files = {path("bin/berm")};
  write("more.yaml", "");
  request.settings = {"filesystem.scratch=[" + state() + "/runs, bin/berm, more.yaml, " + policy_path() +
                      "]"};
  load("extends: work/more.yaml\naudit: {file: log.jsonl}");
  expect_class("deny", {state() + "/runs"});
  expect_class("read_only", {"bin/berm", "more.yaml", policy_path(), "log.jsonl"});
}

TEST_F(Paths, SocketsExpandOrAreDropped) {
  EXPECT_THAT(load("extends: ssh").network.sockets, IsEmpty());
  setenv("SSH_AUTH_SOCK", path("~/agent").c_str(), 1);
  ASSERT_EQ(load().network.sockets.size(), 1U);
  EXPECT_EQ(loaded.network.sockets[0].text, path("~/agent"));
}

class GitPaths : public Paths {
 protected:
  GitPaths() {
    write("sub/a");
    commit_workspace();
    shell("git clone -q . ~/main");
  }
  void enter(const std::string& name) {
    request.workspace = path(name);
    load();
  }
};

TEST_F(GitPaths, FromASubdirectory) {
  enter("~/main/sub");
  expect_class("uncounted", {"~/main/.git/index"});
  expect_class("read_only", {"~/main/other", "~/main/.git/hooks/update"});
}

TEST_F(GitPaths, InALinkedWorktree) {
  shell("git -C ~/main worktree add -q ../linked");
  enter("~/linked");
  expect_class("uncounted", {"~/main/.git/objects/ab", "~/main/.git/worktrees/linked/index",
                             "~/main/.git/worktrees/new/gitdir"});
  expect_class("read_only",
               {"~/linked/.git", "~/main/.git/worktrees/linked/commondir", "~/main/.git/hooks/update",
                "~/main/sub", "~/main/.git/worktrees/linked/modules/m/hooks/update"});
}

TEST_F(GitPaths, InAndAroundASubmodule) {
  shell("git -C ~/main -c protocol.file.allow=always submodule -q add \"$PWD\" libs/m");
  enter("~/main");
  expect_class("read_only", {"~/main/.git/modules/libs/m/hooks/update"});
  enter("~/main/libs/m");
  expect_class("uncounted", {"~/main/.git/modules/libs/m/index"});
  expect_class("read_only",
               {"~/main/.git/modules/libs/m/hooks/update", "~/main/.git/index", "~/main/libs/m/.git"});
}

TEST_F(GitPaths, AForgedPointerGrantsNothing) {
  write("~/forged/.git", "gitdir: ../main/.git\n");
  shell("git init -q ~/other; echo ~/main/.git > ~/other/.git/commondir");
  for (const char* place : {"~/forged", "~/other"}) {
    enter(place);
    expect_class("read_only", {"~/main/.git/refs/heads/main"});
    EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("stays read-only")));
  }
}

TEST_F(GitPaths, WhateverCanHoldAHookIsReadOnly) {
  shell(
      "git config core.hooksPath .husky; git config include.path ../shared.conf; git config --global "
      "core.hooksPath /dev/null;"
      "rm -rf .git/hooks; mkdir scripts; ln -s ../scripts .git/hooks");
  write("shared.conf", "[core]\nhooksPath = ~/.ssh/x\n");
  load();
  expect_class("read_only", {".husky/pre-commit", "shared.conf", "scripts/pre-commit", ".git/hooks"});
  expect_class("scratch", {"/dev/null"});
  expect_class("deny", {"~/.ssh/x"});
}

TEST_F(GitPaths, TheUserHasTheLastWord) {
  load("filesystem: {deny: .git}");
  expect_class("deny", {".git/hooks/a", ".git/hooks/a.sample", ".git/commondir"});
  load("filesystem: {allow: .git/hooks}");
  expect_class("guarded", {".git/hooks/update"});
}

}  // namespace
}  // namespace berm::test
