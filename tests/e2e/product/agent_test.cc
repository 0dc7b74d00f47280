// The agents' presets, with a shell script in each agent's place. ./dev test-agents drives the real ones.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Agents : public EndToEnd {
 protected:
  Agents() {
    for (const char* name : {"claude", "codex", "gemini", "opencode", "other"}) {
      write(std::string("~/bin/") + name, "#!/bin/sh\neval \"${SCRIPT:-}\"\n", 0755);
    }
    set_env("PATH", path("~/bin") + ":/usr/bin:/bin");
  }

  Result as(const std::string& agent, const std::string& script, const Words& options = {}) {
    set_env("SCRIPT", script);
    return run({agent, "--yolo", "--no-daemon"}, options);
  }

  // What berm warns of, or "".
  std::string warning(const Words& command) const { return run(command, {"-q"}).err; }
};
BERM_SUITE(Agents, with_each_user(both_modes()));

using OwnSandboxes = Agents;
BERM_SUITE(OwnSandboxes, sealed_only());

TEST_P(Agents, SaveTheirStateButNotTheirSettings) {
  const Words cases[] = {{"claude", ".claude", "settings.json"},
                         {"codex", ".codex", "hooks.json"},
                         {"gemini", ".gemini", "settings.json"},
                         {"opencode", ".config/opencode", "opencode.json"}};
  for (const Words& one : cases) {
    SCOPED_TRACE(one[0]);
    const std::string settings = path("~/" + one[1] + "/" + one[2]);
    set_env("STATE", path("~/" + one[1]));
    set_env("SETTINGS", settings);
    const std::string save = "mkdir -p $STATE/log && echo x > $STATE/log/a";
    EXPECT_THAT(as("other", save), Refuses("filesystem.read_only"));
    EXPECT_THAT(as(one[0], save, {"-p", "read-only"}), AllOf(Succeeds(), Says("read-only + " + one[0])));
    EXPECT_THAT(as(one[0], "echo x > $SETTINGS"), Refuses("preset " + one[0]));
    EXPECT_FALSE(exists(settings));
    write(settings);
    EXPECT_THAT(as(one[0], "echo x > $STATE/new && mv $STATE/new $SETTINGS"), Refuses());
    EXPECT_THAT(as(one[0], "mv $STATE $TMPDIR/old && mkdir $STATE"), Fails());
    EXPECT_EQ(read(settings), "original\n");
  }
}

TEST_P(Agents, ClaudeSavesThroughALockAndATempFileInTheHomeDirectory) {
  EXPECT_THAT(as("claude",
                 "cd; for n in 1 2; do mkdir .claude.json.lock && echo $n > .claude.json.tmp.7 && "
                 "mv .claude.json.tmp.7 .claude.json && rmdir .claude.json.lock && cat .claude.json; done"),
              AllOf(Succeeds(), Answers("1 2")));
}

TEST_P(Agents, AMovedStateDirectoryKeepsItsRules) {
  set_env("CODEX_HOME", path("~/elsewhere"));
  make_directory("~/elsewhere");
  EXPECT_THAT(as("codex", "echo x > $CODEX_HOME/auth.json"), Succeeds());
  EXPECT_THAT(as("codex", "echo x > $CODEX_HOME/hooks.json"), Refuses());
}

TEST_P(Agents, ModelHostsOutlastNetworkOnly) {
  const Words cases[] = {{"claude", "api.anthropic.com:443"},
                         {"codex", "api.openai.com:443"},
                         {"gemini", "generativelanguage.googleapis.com:443"},
                         {"opencode", "opencode.ai:443"}};
  for (const Words& one : cases) {
    const Words explain = {"policy", "explain", "-p", "read-only", "--program"};
    EXPECT_THAT(berm(explain + Words{one[0], "connect", one[1]}), Exits(0));
    EXPECT_THAT(berm(explain + Words{one[0], "connect", "example.org:443"}), Exits(1));
    EXPECT_THAT(berm(explain + Words{"other", "connect", one[1]}), Exits(1));
  }
}

TEST_P(Agents, AChangeToTheProjectsSettingsIsPointedOut) {
  EXPECT_THAT(as("claude", "mkdir .claude; echo x > .claude/notes.md"),
              AllOf(Succeeds(), Not(Says("without berm"))));
  EXPECT_THAT(as("claude", "echo {} > a.tmp; mv a.tmp .claude/settings.json; echo {} > opencode.json"),
              AllOf(Succeeds(), Says("changed .claude/settings.json, opencode.json, from which")));
}

TEST_P(Agents, SoAreSkillsSubagentsCommandsAndPolicies) {
  for (const std::string folder :
       {".claude/skills", ".claude/agents", ".claude/commands", ".gemini/commands", ".gemini/policies"}) {
    make_directory(folder);
    EXPECT_THAT(as("claude", "echo x > " + folder + "/a"), Says("changed " + folder + "/a, from which"));
    EXPECT_THAT(berm({"diff", "--stat"}), Prints("new tool setting that can run commands")) << folder;
  }
  EXPECT_THAT(as("claude", "mkdir -p a/rules; echo x > a/rules/b; mv a .codex"),
              Says("changed .codex, from which"));
}

TEST_P(Agents, SoIsANewCommandInAFileThatTheAgentRewrites) {
  const auto quiet = AllOf(Succeeds(), Not(Says("without berm")));
  const std::string save = "cd ~/.codex; echo \"$TEXT\" > .tmp1 && mv .tmp1 config.toml";
  write("~/.codex/config.toml", "notify = ['bell']");
  set_env("TEXT", "model = 'a'\nnotify = [ \"bell\" ]\n[projects.x]\ntrust_level = 'trusted'");
  EXPECT_THAT(as("codex", save), quiet);
  set_env("TEXT", "notify = ['bell']\n[mcp_servers.x]\ncommand = 'x'");
  EXPECT_THAT(as("codex", save, {"-q"}), Says("changed " + path("~/.codex/config.toml")));
  EXPECT_THAT(plain({berm_path(), "undo"}), Exits(0));
  EXPECT_THAT(read("~/.codex/config.toml"), Not(HasSubstr("mcp_servers")));

  EXPECT_THAT(as("claude", R"(echo '{"projects": {"/a": {"mcpServers": {}}}}' > ~/.claude.json)"), quiet);
  EXPECT_THAT(as("claude", R"(echo '{"projects": {"/a": {"mcpServers": {"x": {}}}}}' > ~/.claude.json)"),
              Says("changed " + path("~/.claude.json")));
  write("deep", "{\"mcpServers\":" + std::string(200'000, '[') + std::string(200'000, ']') + "}");
  EXPECT_THAT(as("claude", "cat deep > ~/.claude.json"), AllOf(Exits(0), Says("without berm")));
}

TEST_P(Agents, CodexIsToldToDoWithoutItsSharedServer) {
  EXPECT_THAT(warning({"codex", "--yolo"}), HasSubstr("Give codex --no-daemon"));
  EXPECT_EQ(warning({"codex", "--yolo", "--no-daemon"}), "");
  EXPECT_EQ(warning({"codex", "exec", "--yolo"}), "");
}

TEST_P(OwnSandboxes, CodexHasOneUnlessItIsTurnedOff) {
  const auto warns = HasSubstr("Give codex --sandbox danger-full-access");
  EXPECT_THAT(warning({"codex"}), warns);
  EXPECT_THAT(warning({"codex", "exec", "--", "--yolo"}), warns);
  for (const Words& words : std::vector<Words>{{"exec", "--sandbox", "danger-full-access"},
                                               {"--sandbox=danger-full-access"},
                                               {"-sdanger-full-access"},
                                               {"-c", "sandbox_mode=\"danger-full-access\""},
                                               {"--dangerously-bypass-approvals-and-sandbox"},
                                               {"login"},
                                               {"--version"}}) {
    EXPECT_EQ(warning(Words{"codex"} + words + Words{"--no-daemon"}), "") << words[0];
  }
  write("~/.codex/config.toml",
        "# sandbox_mode = 'danger-full-access'\n[other]\nsandbox_mode = 'danger-full-access'\n");
  write("~/.codex/open.config.toml", "sandbox_mode = 'danger-full-access'\n");
  EXPECT_THAT(warning({"codex"}), warns);
  EXPECT_EQ(warning({"codex", "exec", "-p", "open"}), "");
  EXPECT_THAT(warning({"codex", "-p", "open", "-s", "read-only"}), warns);
}

TEST_P(OwnSandboxes, ClaudeHasOneIfItsSettingsSaySo) {
  const std::string off = R"({"sandbox":{"enabled":false}})";
  EXPECT_EQ(warning({"claude"}), "");
  write("~/.claude/settings.json", R"({"sandbox": {"enabled": true}})");
  EXPECT_THAT(warning({"claude"}), HasSubstr("--settings '" + off + "'"));
  EXPECT_EQ(warning({"claude", "--settings", off}), "");
  EXPECT_EQ(warning({"claude", "--setting-sources", "project"}), "");
  write(".claude/settings.local.json", off);
  EXPECT_EQ(warning({"claude"}), "");
}

TEST_P(OwnSandboxes, GeminiHasTwo) {
  const auto warns = HasSubstr("GEMINI_SANDBOX=false");
  EXPECT_EQ(warning({"gemini"}), "");
  EXPECT_THAT(warning({"gemini", "-s"}), warns);
  write("~/.gemini/settings.json", "// mine\n{\"tools\": {\"sandbox\": \"podman\"}}");
  EXPECT_THAT(warning({"gemini"}), warns);
  set_env("GEMINI_SANDBOX", "false");
  EXPECT_EQ(warning({"gemini", "-s"}), "");
  write(".gemini/settings.json", R"({"security": {"toolSandboxing": true}})");
  EXPECT_THAT(warning({"gemini"}), HasSubstr("toolSandboxing to false in " + path(".gemini/settings.json")));
}

TEST_P(OwnSandboxes, BrokenSettingsSayNothing) {
  write("~/.claude/settings.json", std::string(500'000, '['));
  write(".claude/settings.local.json", R"({"sandbox": 7})");
  ASSERT_THAT(plain({"mkfifo", ".claude/settings.json"}), Exits(0));
  EXPECT_EQ(warning({"claude", "--settings"}), "");
  std::string deep;
  for (int i = 0; i < 400'000; ++i) deep += "a.";
  for (const std::string& text : {deep + "a = 1", "a = " + std::string(500'000, '['), std::string("\xff=")}) {
    write(".codex/config.toml", text);
    EXPECT_THAT(run({"codex"}), AllOf(Exits(0), Says("own sandbox")));
  }
}

}  // namespace
}  // namespace berm::test
