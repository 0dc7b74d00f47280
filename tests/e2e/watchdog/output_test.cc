// berm brief, berm hook, and the choice between text and JSON.

#include <csignal>
#include <nlohmann/json.hpp>

#include "agent.h"
#include "launcher/guards/agents/hook_formats.h"

namespace berm::test {
namespace {

using Json = nlohmann::json;

class Brief : public testing::Test, public Sandbox {
 protected:
  Brief() {
    make_directory("~/tmp");
    set_env("TMPDIR", path("~/tmp"));
  }

  Json brief(const Words& command, int exit_code) const {
    const Result result = berm(Words{"brief", "--"} + command);
    EXPECT_THAT(result, Exits(exit_code));
    EXPECT_EQ(result.err, "");
    EXPECT_LT(result.out.size(), 2048);
    return Json::parse(result.out);
  }
};

TEST_F(Brief, TurnsThousandsOfLinesOfTraceIntoOneObject) {
  if (find_program("python3").empty()) GTEST_SKIP() << "needs python3";
  write("deep.py",
        "import sys\nsys.setrecursionlimit(9000); sys.tracebacklimit = 9000\n"
        "def a(n): return b(n - 1)\n"
        "def b(n): return a(n) if n else {}['key']\n"
        "a(2000)\n");
  const Json result = brief({"python3", "deep.py"}, 1);
  EXPECT_EQ(result["status"], "failed");
  EXPECT_EQ(result["error_type"], "KeyError");
  EXPECT_EQ(result["error_location"], "deep.py:4");
  EXPECT_EQ(result["error_message"], "'key'");
  EXPECT_GT(result["log_lines"], 4000);
  EXPECT_THAT(result["log"].get<std::string>(), StartsWith(path("~/tmp/")));
  EXPECT_EQ(read(result["log"].get<std::string>()), plain({"python3", "deep.py"}).err);
}

TEST_F(Brief, ReadsTheCompilersColouredOutput) {
  write("a.c", "int main(void) {\n  return total;\n}\n");
  const Json result = brief({"gcc", "-fsyntax-only", "-fdiagnostics-color=always", "a.c"}, 1);
  EXPECT_EQ(result["error_location"], "a.c:2");
  EXPECT_THAT(result["error_message"].get<std::string>(),
              AllOf(HasSubstr("undeclared"), Not(HasSubstr("[0"))));
}

TEST_F(Brief, KeepsTheStatusAndFallsBackOnTheLastLines) {
  Json result = brief({"sh", "-c", "seq 5000; echo oops >/dev/stderr; exit 42"}, 42);
  EXPECT_THAT(result["error_message"].get<std::string>(), testing::EndsWith("4999\n5000\noops"));
  EXPECT_EQ(result["log_lines"], 5001);
  result = brief({"echo", "a.c:1:1: error: only text"}, 0);
  EXPECT_EQ(result["status"], "success");
  EXPECT_EQ(result["error_type"], nullptr);
  EXPECT_EQ(result["last_line"], "a.c:1:1: error: only text");
  EXPECT_EQ(brief({"sh", "-c", "kill -SEGV $$"}, 139)["error_type"], "SIGSEGV");
  EXPECT_THAT(brief({"no-such-program"}, 127).dump(), HasSubstr("cannot run no-such-program"));
  EXPECT_THAT(berm({"brief"}), AllOf(Exits(125), Says("name a command")));
  EXPECT_THAT(berm({"brief", "--text", "--", "ls", "missing"}),
              AllOf(Exits(2), Prints("failed (exit 2): ls missing")));
}

TEST_F(Brief, PassesOnASignalAndStillReports) {
  Child child = start({"berm", "brief", "--", "sh", "-c", "echo begun; touch up; exec sleep 1000"});
  ASSERT_TRUE(child.wait_until([this] { return exists("up"); }));
  child.signal(SIGTERM);
  EXPECT_THAT(child.finish(), AllOf(Exits(143), Prints("SIGTERM"), Prints("begun")));
}

TEST_F(Brief, NeitherWaitsForNorKillsWhatIsLeftRunning) {
  const Json result =
      brief({"sh", "-c", "(for i in $(seq 1200); do [ -e go ] && break; sleep 0.05; done; echo late) &"}, 0);
  write("go");
  wait_until([&] { return read(result["log"].get<std::string>()) == "late\n"; });
}

using AgentOutput = AgentTest;
BERM_SUITE(AgentOutput, both_modes());

TEST_P(AgentOutput, BriefHasTheCommandsOwnFilesAndRefusals) {
  policy("budget: {max_files: 3}");
  const Result result = run_shell("touch before; berm brief -- touch a; berm brief -- touch b c");
  ASSERT_THAT(result.lines(), SizeIs(2)) << result;
  const Json first = Json::parse(result.lines()[0]);
  EXPECT_EQ(first["affected_files"], Json::array({"a"}));
  EXPECT_EQ(first["blast_radius"], Json({{"files_touched", 1}, {"limit_remaining", 1}}));
  const Json second = Json::parse(result.lines()[1]);
  EXPECT_EQ(second["status"], "blocked");
  EXPECT_EQ(second["error_type"], "budget_exceeded");
  EXPECT_EQ(second["denied"][0]["rule"], "budget.max_files");
  EXPECT_THAT(second["suggested_actions"].dump(), HasSubstr("berm grant"));
}

TEST_P(AgentOutput, AHookHandsOverEachRefusalOnce) {
  policy("filesystem: {read_only: [kept]}");
  write("kept");
  const Result result = run_shell(R"(
    berm hook claude </dev/null; echo x >kept
    echo '{"hook_event_name": "PostToolUseFailure"}' | berm hook claude
    echo '{"hook_event_name": "PostToolUse"}' | berm hook claude
    rm -f kept; echo 'not json' | berm hook gemini
    rm -f kept; berm hook opencode)");
  ASSERT_THAT(result.lines(), SizeIs(4)) << result;
  const Json claude = Json::parse(result.lines()[0])["hookSpecificOutput"];
  EXPECT_EQ(claude["hookEventName"], "PostToolUseFailure");
  EXPECT_THAT(claude["additionalContext"].get<std::string>(), HasSubstr("refused write of kept"));
  EXPECT_EQ(Json::parse(result.lines()[1])["hookSpecificOutput"]["hookEventName"], "AfterTool");
  EXPECT_THAT(result.lines()[3], StartsWith("- refused delete of kept"));
}

TEST_P(AgentOutput, GeminiHearsOfARefusalInTheErrorOfAToolThatFailed) {
  const Result result = run_shell(R"(
    touch ~/outside; echo '{"tool_response": {"error": {"message": "EACCES"}}}' | berm hook gemini)");
  const Json reply = Json::parse(result.out);
  EXPECT_EQ(reply["decision"], "deny");
  EXPECT_THAT(reply["reason"].get<std::string>(), AllOf(StartsWith("EACCES\n"), HasSubstr("refused create")));
}

TEST_P(AgentOutput, AHookWorksThroughAnOpenBreakerAndNamesAHaltedCommandOnce) {
  policy("watchdog: {breaker: {failures: 1}}");
  EXPECT_THAT(agent("cmd false >&2; cmd 'ls; date; id' >&2; setsid -w sh -c 'berm hook opencode'").lines(),
              ElementsAre(StartsWith("berm"), StartsWith("- refused exec of ls: watchdog.breaker")));
}

TEST(Hook, IsSilentOutsideARunAndItsSettingsParse) {
  const Sandbox sandbox;
  EXPECT_THAT(sandbox.berm({"hook", "codex"}), AllOf(Succeeds(), Answers("")));
  EXPECT_THAT(sandbox.berm({"hook", "vim"}), AllOf(Exits(125), Says("claude, codex, gemini, opencode")));
  EXPECT_THAT(sandbox.berm({"hook", "--setup", "gemini"}),
              AllOf(Prints("berm hook gemini"), Not(Prints("claude"))));
  for (const AgentHook& hook : agent_hooks()) {
    if (hook.events.empty()) continue;
    const Json settings = Json::parse(hook_settings(hook));
    const std::string command = settings["hooks"].front()[0]["hooks"][0]["command"];
    EXPECT_THAT(command, StartsWith("berm hook " + std::string(hook.agent)));
    // For a teammate who has no berm.
    EXPECT_THAT(sandbox.plain({"env", "PATH=/nowhere", "/bin/sh", "-c", command}),
                AllOf(Exits(0), Answers("")));
  }
}

TEST_P(AgentOutput, TheContextChoosesTextOrJsonAndAFlagOverrides) {
  const auto is_json = Prints("\"blast_radius\"");
  const auto is_text = AllOf(Succeeds(), Not(is_json));
  EXPECT_THAT(run({"berm", "status"}), is_json);
  EXPECT_THAT(start_on_terminal(wrapped({"berm", "status"})).finish(), is_json);
  EXPECT_THAT(run({"berm", "status", "--text"}), is_text);
  EXPECT_THAT(berm({"status"}), is_text);
  EXPECT_THAT(berm({"status", "--json"}), is_json);
  EXPECT_THAT(berm({"status", "--json", "--text"}), Exits(125));
  set_env("CLAUDECODE", "1");
  EXPECT_THAT(berm({"status"}), is_json);
  EXPECT_THAT(berm({"status", "--text"}), is_text);
  EXPECT_THAT(start_on_terminal({"berm", "status"}).finish(), is_text);
}

}  // namespace
}  // namespace berm::test
