// Credential stores that variables move, agents' logins, and what agents run later.

#include "tests/unit/policy/loading.h"

namespace berm::test {
namespace {

class Stores : public Loading {
 protected:
  ~Stores() override {
    for (const std::string& name : set_) unsetenv(name.c_str());
  }

  void export_variable(const std::string& name, const std::string& value) {
    setenv(set_.emplace_back(name).c_str(), value.c_str(), 1);
  }

 private:
  Words set_;
};

TEST_F(Stores, AreHiddenWhereAVariableHasMovedThem) {
  export_variable("KUBECONFIG", path("~/a.yaml") + "::" + path("~/b.yaml"));
  export_variable("GH_CONFIG_DIR", path("~/gh"));
  export_variable("DOCKER_CONFIG", path("~/docker"));
  export_variable("XDG_RUNTIME_DIR", path("~/run"));
  export_variable("CODEX_HOME", path("~/codex"));
  export_variable("NETRC", "/dev/null");
  load();
  for (const char* name : {"~/a.yaml", "~/b.yaml", "~/gh/hosts.yml", "~/docker/config.json",
                           "~/run/containers/auth.json", "~/codex/auth.json", "~/.codex/auth.json"}) {
    EXPECT_EQ(class_of(name), "deny") << name;
  }
  EXPECT_EQ(class_of("~/gh/config.yml"), "read_only");
  EXPECT_EQ(class_of("a"), "guarded");
  EXPECT_EQ(class_of("/dev/null"), "scratch");
}

TEST_F(Stores, AnAgentHasItsOwnLoginAndNoOther) {
  const std::map<std::string, std::string> logins = {{"claude", "~/.claude/.credentials.json"},
                                                     {"codex", "~/.codex/auth.json"},
                                                     {"gemini", "~/.gemini/oauth_creds.json"},
                                                     {"opencode", "~/.local/share/opencode/auth.json"}};
  for (const char* program : {"sh", "claude", "codex", "gemini", "opencode"}) {
    request.program = program;
    load();
    const CompiledImage image(loaded);
    for (const auto& [agent, login] : logins) {
      const std::string file = path(login);
      EXPECT_EQ(class_of(login), agent == program ? "scratch" : "deny") << program << " " << login;
      EXPECT_EQ(Cursor(image.get(), file.substr(0, file.rfind('/'))).has(kNodeSealedDenyBelow),
                agent != program)
          << program << " " << login;
    }
  }
}

TEST_F(Stores, WhatAnAgentRunsLaterIsReadOnly) {
  request.program = "claude";
  load();
  for (const char* name : {"daemon/x", "plugins/marketplaces/a/hooks.json", "scripts/a", "statusline.py"}) {
    EXPECT_EQ(class_of(std::string("~/.claude/") + name), "read_only") << name;
  }
  EXPECT_EQ(class_of("~/.claude/projects/a/b.jsonl"), "scratch");
}

}  // namespace
}  // namespace berm::test
