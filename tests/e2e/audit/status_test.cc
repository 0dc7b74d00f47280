#include <csignal>

#include "json_lines.h"

namespace berm::test {
namespace {

class Status : public EndToEnd {
 protected:
  // Has a shell in the background run a line, and returns its exit status.
  static std::string tell(Child& shell, const std::string& line) {
    shell.feed(line + "; echo \"status=$?\"\n");
    EXPECT_TRUE(shell.wait_for_output("status=") && shell.wait_for_output("\n"));
    return split(shell.so_far().lines().back(), '=').back();
  }

  Json report() const { return Json::parse(read("report.json")); }
};
BERM_SUITE(Status, with_each_user(both_modes()));

TEST_P(Status, TheSummaryAndTheReportTellWhatHappened) {
  policy("budget: {max_files: 5, max_deletes: 1}");
  write_files("old", 3);
  const Result result = run_shell("sed -i s/o/0/ old1; rm old2 old3", {"--report", "report.json"});
  EXPECT_THAT(result, AllOf(Says("2 files changed"), Says("`berm undo "),
                            Says("1 action refused (budget.max_deletes)")));

  const Json json = report();
  EXPECT_EQ(json["status"], "blocked");
  EXPECT_THAT(json["operation"], StartsWith("sh -c"));
  EXPECT_EQ(json["exit_code"], 1);
  EXPECT_EQ(json["affected_files"], Json({"old1", "old2"}));
  EXPECT_EQ(json["error_type"], "budget_exceeded");
  EXPECT_EQ(json["error_location"], "old3");
  EXPECT_THAT(json["error_message"], HasSubstr("budget.max_deletes (1)"));
  EXPECT_EQ(json["suggested_actions"].size(), 1U);
  EXPECT_EQ(json["blast_radius"], Json({{"files_touched", 2}, {"limit_remaining", 3}}));
  EXPECT_EQ(json["denied"][0]["subject"], "old3");
  EXPECT_EQ(mode_of("report.json"), 0644U);

  EXPECT_EQ(Json::parse(berm({"status", "--json"}).out), json);
  EXPECT_THAT(berm({"status"}), Prints("3 of 5 left"));
  EXPECT_THAT(berm({"why"}), AllOf(Prints("refused delete of old3"), Prints("What to do")));
}

TEST_P(Status, AnIdleRunOffersNoUndo) {
  EXPECT_THAT(run({"true"}), AllOf(Says("no guarded file changed"), Not(Says("undo"))));
  EXPECT_THAT(berm({"why"}), Prints("Nothing was refused"));
  EXPECT_EQ(run({"true"}, {"-q"}).err, "");
}

TEST_P(Status, ObservingReportsWhatWouldHaveBeenRefused) {
  policy("budget: {max_files: 1}");
  EXPECT_THAT(run_shell(": > a; : > b", {"--observe", "--report", "report.json"}),
              Says("would have refused 1 action"));
  EXPECT_EQ(report()["status"], "success");
  EXPECT_EQ(report()["denied"][0]["verdict"], "would_deny");
}

TEST_P(Status, AnUnwritableReportStopsTheRunBeforeItStarts) {
  make_directory("taken");
  for (const char* name : {"nowhere/report.json", "taken"})
    EXPECT_THAT(run({"touch", "a"}, {"--report", name}), AllOf(Exits(125), Says("cannot write")));
  EXPECT_THAT(list(), ElementsAre("taken"));
}

TEST_P(Status, APlantedSymlinkDoesNotRedirectTheReport) {
  write("~/report.json");
  EXPECT_THAT(run_shell("ln -s ~/report.json report.json", {"--report", "report.json"}), Succeeds());
  EXPECT_EQ(report()["status"], "success");
  make_directory("out");
  EXPECT_THAT(run_shell("rmdir out && ln -s ~ out", {"--report", "out/report.json"}),
              AllOf(Exits(125), Says("cannot write")));
  EXPECT_EQ(read("~/report.json"), "original\n");
}

TEST_P(Status, TheReportCanGoToStandardOutput) {
  EXPECT_EQ(Json::parse(run({"false"}, {"--report", "/dev/stdout"}).out)["status"], "failed");
}

TEST_P(Status, IsAnsweredInsideWhateverTheLengthOfTheStatePath) {
  policy("budget: {max_files: 1}");
  for (const std::string& directory : {state(), state() + "/" + std::string(200, 's')}) {
    set_env("BERM_STATE_DIR", directory);
    const auto lines = json_lines(run_shell("touch a b; berm status; berm why").out);
    ASSERT_THAT(lines, SizeIs(2));
    EXPECT_EQ(lines[0]["status"], "running");
    EXPECT_EQ(lines[0]["blast_radius"], Json({{"files_touched", 1}, {"limit_remaining", 0}}));
    EXPECT_EQ(lines[1]["subject"], "b");
    EXPECT_THAT(lines[1]["suggested_action"], HasSubstr("berm grant"));
  }
}

TEST_P(Status, GrantsWidenALiveRunAndAreAudited) {
  policy("budget: {max_files: 1}");
  make_directory("~/notes");
  Child shell = start(wrapped({"sh"}));
  EXPECT_EQ(tell(shell, "touch a b"), "1");
  EXPECT_THAT(berm({"grant", "--files", "0"}), AllOf(Exits(125), Says("from 1 to")));
  EXPECT_THAT(berm({"grant", "--files", "1"}), Exits(0));
  EXPECT_THAT(berm({"status"}), Prints("1 of 2 left"));
  EXPECT_EQ(tell(shell, "touch b"), "0");
  EXPECT_EQ(tell(shell, "touch c"), "1");
  EXPECT_THAT(berm({"grant", "--refill"}), Exits(0));
  EXPECT_EQ(tell(shell, "touch c"), "0");
  EXPECT_EQ(tell(shell, "touch ~/notes/d"), "1");
  EXPECT_THAT(berm({"grant", "--allow", "../home/notes"}), Exits(0));
  EXPECT_EQ(tell(shell, "touch ~/notes/d"), "0");
  EXPECT_THAT(berm({"grant", "--allow", state()}), AllOf(Exits(125), Says("berm's own")));
  shell.finish();
  EXPECT_THAT(berm({"log", "--action", "grant"}).lines(),
              ElementsAre(HasSubstr("by 1"), HasSubstr("started the budgets over"), HasSubstr("notes")));
  EXPECT_THAT(berm({"grant", "--refill"}), AllOf(Exits(125), Says("has ended")));
}

TEST_P(Status, ARunCannotWidenOrStopItself) {
  policy("budget: {max_files: 0}");
  const Result result =
      run_shell("berm grant --files 5; env -u BERM_RUN berm grant --files 5; berm stop; touch a");
  EXPECT_THAT(result, AllOf(Exits(1), Says("only outside"), Refuses("budget.max_files")));
  EXPECT_THAT(berm({"log", "--action", "grant"}).lines(), IsEmpty());
}

TEST_P(Status, TheSupervisorItselfTurnsAwayOrdersFromInsideAnyRun) {
  const auto request = [](const std::string& op) { return R"({"op":")" + op + "\"}"; };
  Child shell = start(wrapped({"sh"}));
  EXPECT_EQ(tell(shell, "true"), "0");
  const std::string directory = state() + "/runs/" + list(state() + "/runs").at(0);
  const std::string control = directory + "/control";
  EXPECT_EQ(tell(shell, shell_words({"ask_socket", control, request("status")}) + " | grep -q running"), "0");
  EXPECT_EQ(tell(shell, shell_words({"ask_socket", control, request("grant_refill")}) + " | grep -q outside"),
            "0");
  EXPECT_EQ(tell(shell, shell_words({"ask_socket", directory + "/events", ""}) + " | grep -q seq"), "1");
  EXPECT_THAT(run({"ask_socket", control, request("grant_refill")}),
              AnyOf(Prints("only outside"), Refuses()));
  EXPECT_THAT(plain({"ask_socket", control, request("grant_refill")}), Prints("{}"));
  EXPECT_THAT(plain({"ask_socket", directory + "/events", ""}), Prints("seq"));
}

TEST_P(Status, StopEndsOneRunAndLeavesAnotherAlone) {
  Child older = start(wrapped({"sh"}));
  EXPECT_EQ(tell(older, "touch a"), "0");
  Child newer = start(wrapped({"sh"}, {"--report", "report.json"}));
  EXPECT_EQ(tell(newer, "touch b"), "0");
  EXPECT_THAT(berm({"stop"}), AllOf(Exits(0), Prints("stopped")));
  EXPECT_EQ(report()["status"], "stopped");
  EXPECT_EQ(report()["affected_files"], Json({"b"}));
  EXPECT_THAT(newer.finish(), AllOf(Exits(143), Says("berm stop")));
  EXPECT_THAT(berm({"log", "--action", "stop"}).lines(), SizeIs(1));
  EXPECT_EQ(tell(older, "touch c"), "0");
  EXPECT_THAT(berm({"stop"}), Exits(0));
  EXPECT_THAT(older.finish(), Exits(143));
}

TEST_P(Status, SaysThatARunIsSuspendedAndStopStillEndsIt) {
  Child agent = start(wrapped({"sh", "-c", "echo ready; read go"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  agent.signal(SIGSTOP);
  ASSERT_TRUE(wait_until([&] { return process_state(agent.pid()) == 'T'; }));
  for (const char* command : {"status", "why"}) {
    EXPECT_THAT(berm({command}),
                AllOf(Exits(125), Says("is suspended"), Says("kill -CONT " + std::to_string(agent.pid()))));
  }
  EXPECT_THAT(berm({"stop"}), Succeeds());
  EXPECT_THAT(agent.finish(), Exits(128 + SIGTERM));
}

}  // namespace
}  // namespace berm::test
