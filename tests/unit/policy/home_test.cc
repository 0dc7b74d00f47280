// What `everyday` opens in the home directory, and what it keeps shut.

#include <sys/stat.h>

#include "tests/unit/policy/loading.h"

namespace berm::test {
namespace {

class Home : public Loading {
 protected:
  Home() { request.file = "everyday"; }
  ~Home() override { setenv("PATH", path_.c_str(), 1); }

  void put_on_path(const std::string& name) const { setenv("PATH", (path(name) + ":" + path_).c_str(), 1); }

  void expect(const std::string& path_class, const Words& names) const {
    const CompiledImage image(loaded);
    for (const std::string& name : names)
      EXPECT_EQ(name_for(match_path(image.get(), path(name)).path_class), path_class) << name;
  }

 private:
  const std::string path_ = getenv("PATH");
};

TEST_F(Home, AnyToolHasAPlace) {
  EXPECT_THAT(load().warnings, testing::IsEmpty());
  expect("lenient", {"~/.cache/new/a", "~/.config/new/config.toml", "~/.local/share/new/a",
                     "~/.local/state/new", "~/.new/a", "~/.new_history", "~/.npm/_npx/a", "~/go/bin/a"});
  expect("scratch", {"~/.cache/pip/a"});
  expect("read_only",
         {"~", "~/Documents/a", "~/a", "~/.bashrc", "~/.zshenv", "~/.gitconfig", "~/.local/bin/a",
          "~/.config/autostart/a", "~/.config/systemd/user/a", "~/.claude/settings.json",
          "~/.local/lib/python3.11/site-packages/a.pth", "~/.ssh/config"});
  expect("deny", {"~/.ssh/authorized_keys", "~/.npmrc", "~/.netrc", "~/.config/gh/hosts.yml", "~/.aws/a"});
}

TEST_F(Home, FollowsTheVariablesAndTheUsersLinks) {
  setenv("XDG_CONFIG_HOME", path("~/settings").c_str(), 1);
  make_directory("~/disk/cache");
  make_symlink("disk/cache", "~/.cache");
  EXPECT_THAT(load().warnings, testing::IsEmpty());
  expect("lenient", {"~/settings/new/a", "~/disk/cache/new"});
  expect("read_only", {"~/settings/fish/config.fish", "~/disk/other", "~/.cache"});
  expect("deny", {"~/settings/gcloud/a"});
}

TEST_F(Home, WhatStartsLaterIsFoundWhereverItLies) {
  write("~/.bashrc", ". \"$HOME/.tool/env\"\nHISTFILE=~/.tool/history\n");
  write("~/.gitconfig", "[core]\nhooksPath = ~/.hooks\n[include]\npath = ~/.more/git\n");
  write("~/.stow/zshrc");
  make_symlink(".stow/zshrc", "~/.zshrc");
  write("~/.framework/.git/HEAD");
  write("~/.local/share/pipx/venvs/a/bin/a");
  write("~/.local/share/pipx/venvs/a/lib/a.py");
  make_symlink("../share/pipx/venvs/a/bin/a", "~/.local/bin/a");
  write("~/.config/terminal/terminal.toml");
  put_on_path("~/.local/bin:" + path("~/.sdk/bin"));
  load();
  expect("read_only",
         {"~/.tool/env", "~/.hooks/pre-commit", "~/.more/git", "~/.stow/zshrc", "~/.framework/a",
          "~/.local/share/pipx/venvs/a/lib/a.py", "~/.sdk/bin/new", "~/.config/terminal/terminal.toml"});
  expect("lenient", {"~/.tool/history", "~/.sdk/cache/a", "~/.local/share/pipx/venvs/b",
                     "~/.config/terminal/state.json"});
}

TEST_F(Home, TheRuntimeDirectoryIsOpenButForTheSessionsServices) {
  setenv("XDG_RUNTIME_DIR", path("~/runtime").c_str(), 1);
  write("~/runtime/ccache-tmp/old");
  for (const char* name : {"~/runtime/agent", "~/runtime/ccache-tmp/server"})
    ASSERT_EQ(mknod(path(name).c_str(), S_IFSOCK | 0600, 0), 0);
  EXPECT_THAT(load().warnings, testing::IsEmpty());
  expect("lenient", {"~/runtime/new/a", "~/runtime/new/a.sock", "~/runtime/ccache-tmp/old"});
  expect("read_only", {"~/runtime/agent", "~/runtime/ccache-tmp/server", "~/runtime/docker.sock",
                       "~/runtime/systemd/user.control/a.service", "~/runtime/gvfs/a", "~/runtime/xauth_a"});
  expect("deny", {"~/runtime/containers/auth.json"});
}

TEST_F(Home, ARepositorysOwnHooksPathIsProtectedThere) {
  commit_workspace();
  shell("git config core.hooksPath ~/.hooks");
  load();
  expect("read_only", {"~/.hooks/pre-commit"});
}

TEST_F(Home, TheUsersOwnRulesOutrankIt) {
  load("extends: everyday\nfilesystem: {deny: [~/.config], read_only: [~/.local], allow: [~/.vim]}");
  expect("deny", {"~/.config/new", "~/.config/fish/config.fish"});
  expect("read_only", {"~/.local/share/new"});
  expect("guarded", {"~/.vim/vimrc"});
  load("extends: everyday\nfilesystem: {read_only: [\"~\"]}");
  expect("read_only", {"~/.new/a", "~/.cache/new"});
}

TEST_F(Home, DotfilesCanBeTheWorkspace) {
  write("nvim/init.lua");
  write("bashrc");
  make_symlink(path("nvim"), "~/.config/nvim");
  make_symlink(path("bashrc"), "~/.bashrc");
  load();
  expect("guarded", {"nvim/init.lua", "bashrc"});
  expect("read_only", {"~/.config/nvim", "~/.bashrc"});
  make_directory("~/.jupyter");
  request.workspace = path("~/.jupyter");
  load();
  expect("guarded", {"~/.jupyter/config.py"});
}

TEST_F(Home, AnAgentsStatusLineIsProtectedByName) {
  write("~/.claude/settings.json",
        R"({"statusLine": {"type": "command", "command": "bash ~/.claude/my/line"}})");
  request.file = "standard";
  request.program = "claude";
  load();
  expect("read_only", {"~/.claude/my/line"});
  expect("scratch", {"~/.claude/my/notes"});
}

}  // namespace
}  // namespace berm::test
