// What `berm claude` and its kin give an agent, with a shell script in its place. ./dev test-agents shows
// that the real ones take it.

#include <nlohmann/json.hpp>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Json = nlohmann::json;

class Wiring : public EndToEnd {
 protected:
  Wiring() {
    for (const char* name : {"claude", "codex", "gemini", "opencode"})
      write(std::string("~/bin/") + name, "#!/bin/sh\neval \"$SCRIPT\"\n", 0755);
    set_env("PATH", path("~/bin") + ":/usr/bin:/bin");
    write("a");
    write("sub/b");
    commit_workspace();
  }

  Result as(const Words& words, const std::string& script = R"(printf '%s\n' "$@")") {
    set_env("SCRIPT", script);
    return berm(words);
  }
};
BERM_SUITE(Wiring, with_each_user(sealed_only()));

TEST_P(Wiring, EveryArgumentIsTheAgents) {
  EXPECT_THAT(as({"claude", "--help", "-q", "--", "a b"}).lines(), ElementsAre("--help", "-q", "--", "a b"));
  const Result session = as({"claude", "-p", "", "--mode"});
  EXPECT_THAT(session.lines(),
              ElementsAre(StartsWith("--plugin-dir="), StartsWith("--settings="), "-p", "", "--mode"));
  EXPECT_THAT(session, AllOf(Says("policy everyday + claude"), Says("gave claude berm's hooks")));
}

TEST_P(Wiring, NoWiringAndBermRunLeaveTheCommandAlone) {
  for (const Words& door : {Words{"start", "--no-wiring"}, Words{"run"}}) {
    const Result result = as(door + Words{"--", "codex", "hello"});
    EXPECT_THAT(result, AllOf(Answers("hello"), Says("Give codex --sandbox"), Not(Says("gave codex"))));
  }
}

TEST_P(Wiring, TheHooksWorkWithNoBermOnThePathAndLeaveNothingBehind) {
  const Result result = as({"claude"}, R"sh(
    hook=$(sed 's/.*"PostToolUse":[^"]*"hooks":[^"]*"command":"\([^"]*\)".*/\1/' "${1#*=}/hooks/hooks.json")
    touch ~/outside
    echo '{"hook_event_name": "PostToolUse"}' | PATH=/nowhere /bin/sh -c "$hook"
    echo "${1#*=}")sh");
  ASSERT_THAT(result.lines(), ElementsAre(HasSubstr("refused create"), HasSubstr("/.berm")));
  EXPECT_FALSE(exists(result.lines()[1]));
  EXPECT_FALSE(exists("~/.claude/settings.json"));
  EXPECT_THAT(plain({"git", "status", "--porcelain"}), Answers(""));
}

TEST_P(Wiring, AddsToWhatTheUserHasInTheVariables) {
  set_env("OPENCODE_CONFIG_CONTENT", R"({"model": "m", "plugin": ["mine"]})");
  const Json settings = Json::parse(as({"opencode"}, "echo $OPENCODE_CONFIG_CONTENT").out);
  EXPECT_EQ(settings["model"], "m");
  EXPECT_THAT(settings["plugin"].get<Words>(), ElementsAre("mine", HasSubstr("berm.js")));
  set_env("OPENCODE_CONFIG_CONTENT", "{\"plugin\": 1}");
  EXPECT_THAT(as({"opencode"}), AllOf(Exits(125), Says("OPENCODE_CONFIG_CONTENT")));

  set_env("NODE_OPTIONS", "--no-warnings");
  EXPECT_THAT(as({"gemini"}, "echo $NODE_OPTIONS"), Prints("--no-warnings --require \""));
}

TEST_P(Wiring, ABackgroundSessionIsRefusedBeforeItStarts) {
  EXPECT_THAT(as({"claude", "--bg", "task"}), AllOf(Exits(125), Answers(""), Says("background sessions")));
  EXPECT_THAT(berm({"runs", "--json"}), Answers(""));
}

TEST_P(Wiring, CodexLosesItsSandboxButNotItsPromptsOrItsClosedNetwork) {
  const Result result = as({"codex", "resume", "-sworkspace-write", "-a", "on-request"}, R"(echo "$*")");
  EXPECT_THAT(result, AllOf(Prints("--no-daemon -c hooks."), Not(Prints("dangerously")),
                            Prints(" resume --sandbox danger-full-access -a on-request\n"),
                            Says("closes the network"), Not(Says("will fail"))));
  EXPECT_THAT(as({"codex"}, "echo x > a"), Succeeds());
  EXPECT_THAT(as({"codex"}, "mkdir -p .codex/hooks"), Refuses("codex's sandbox"));
}

TEST_P(Wiring, CodexsNetworkIsOpenOnlyIfSettingsThatItObeysSaySo) {
  const auto is_closed = [&](const Words& words = {}) {
    const Result result = as(Words{"codex"} + words, "echo ${https_proxy:-direct}");
    const bool says_so = result.err.find("closes the network") != std::string::npos;
    EXPECT_EQ(result.out.find("direct") == std::string::npos, says_so);
    return says_so;
  };
  EXPECT_TRUE(is_closed());
  EXPECT_FALSE(is_closed({"-c", "sandbox_workspace_write.network_access=true"}));
  EXPECT_FALSE(is_closed({"--yolo"}));
  write(".codex/config.toml", "[sandbox_workspace_write]\nnetwork_access = true\n");
  EXPECT_TRUE(is_closed());
  write("~/.codex/config.toml", "[projects.\"" + path(".") + "\"]\ntrust_level = \"trusted\"\n");
  EXPECT_FALSE(is_closed());
}

TEST_P(Wiring, AReadOnlyCodexChangesNothingAndSeesNoMore) {
  write(".env", "KEY=1\n");
  const Words words = {"start", "--set", "filesystem.deny=**/.env", "--", "codex", "-s", "read-only"};
  for (const char* script : {"echo x > a", "mkdir -p node_modules/x", "git branch other", "cat .env"})
    EXPECT_THAT(as(words, script), AllOf(Fails(), Refuses())) << script;
  EXPECT_THAT(as({"codex", "exec", "task"}, "echo x > a"), Refuses("codex's sandbox"));
}

TEST_P(Wiring, ASandboxThatBermCannotStandInForStaysOn) {
  write("~/.codex/config.toml", "default_permissions = \"mine\"\n");
  EXPECT_THAT(as({"codex"}), AllOf(Not(Prints("--sandbox")), Says("own sandbox cannot start")));
  EXPECT_THAT(as({"start", "--mode", "preload", "--", "codex", "-s", "read-only"}),
              AllOf(Prints("read-only"), Not(Prints("danger"))));
}

TEST_P(Wiring, ClaudesRestrictionsOutliveItsSandbox) {
  write("~/notes/private", "secret\n");
  write("~/.ssh/id_ed25519", "secret\n");
  write(".claude/settings.json", R"json({
    "sandbox": {"enabled": true, "network": {"allowedDomains": ["example.org"]},
                "filesystem": {"denyRead": ["~/notes"], "denyWrite": ["./sub", "~/.ssh/id_ed25519"]}},
    "permissions": {"deny": ["Edit(*.lock)"]}})json");
  change_directory("sub");
  const Result result = as({"claude", "--settings", R"({"model": "m"})"}, R"(echo $#; cat "${2#*=}")");
  EXPECT_THAT(
      result,
      AllOf(Answers(R"(2 {"disableDeepLinkRegistration":"disable","model":"m","sandbox":{"enabled":false}})"),
            Says("but for the model and example.org; hides ~/notes")));
  for (const char* script : {"cat ~/notes/private", "cat ~/.ssh/id_ed25519", "echo x > b", "touch ../x.lock"})
    EXPECT_THAT(as({"claude"}, script), AllOf(Fails(), Refuses())) << script;
  EXPECT_THAT(as({"claude"}, "echo x > ../a"), Succeeds());
}

TEST_P(Wiring, ClaudeMaySaveItsPreferencesAndNothingElse) {
  const std::string kept = R"("permissions": {"deny": ["Bash"]})";
  write("~/.claude/settings.json", "{" + kept + "}");
  const auto save = [&](const std::string& members, const Words& words = {"claude"}) {
    set_env("NEW", "{" + members + "}");
    return as(words, "cd ~/.claude; echo $NEW > settings.json.tmp.1 && mv settings.json.tmp.1 settings.json");
  };
  EXPECT_THAT(save(kept + R"(, "hooks": {})"), Refuses("not hooks"));
  EXPECT_THAT(save(R"("model": "m")"), Refuses("not permissions"));
  EXPECT_THAT(save(kept + ","), Refuses("cannot read"));
  const std::string notice = kept + R"(, "skipDangerousModePermissionPrompt": true)";
  EXPECT_THAT(save(notice), Refuses("not skipDangerous"));
  for (const char* script :
       {"echo {} > settings.json", "rm settings.json", "mv settings.json x",
        "cp settings.json settings.json.tmp.2; mv settings.json.tmp.2 settings.json 3>>settings.json.tmp.2"})
    EXPECT_THAT(as({"claude"}, std::string("cd ~/.claude; ") + script), AllOf(Fails(), Refuses())) << script;
  EXPECT_THAT(save(kept + R"(, "model": "m")", {"run", "--", "claude"}), Refuses("preset claude"));
  EXPECT_THAT(save(kept + R"(, "model": "m")",
                   {"start", "--set", "filesystem.read_only=~/.claude/settings.json", "claude"}),
              Refuses("--set"));
  EXPECT_EQ(read("~/.claude/settings.json"), "{" + kept + "}");

  EXPECT_THAT(save(notice + R"(, "model": "m")", {"claude", "--dangerously-skip-permissions"}), Succeeds());
  EXPECT_THAT(read("~/.claude/settings.json"), HasSubstr("\"model\""));
}

TEST_P(Wiring, GeminisContainerIsTurnedOff) {
  write("~/.gemini/settings.json", R"({"tools": {"sandbox": {"enabled": true, "networkAccess": false}}})");
  EXPECT_THAT(as({"gemini"}, "echo $GEMINI_SANDBOX"), AllOf(Answers("false"), Says("closes the network")));
}

}  // namespace
}  // namespace berm::test
