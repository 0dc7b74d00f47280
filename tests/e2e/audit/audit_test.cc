#include <sys/socket.h>

#include <csignal>

#include "json_lines.h"
#include "launcher/base/control/socket.h"
#include "launcher/records/audit/database.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm::test {
namespace {

class Audit : public EndToEnd {
 protected:
  // "allowed delete a" for each event that `berm log` lets through.
  Words logged(const Words& filters) const {
    Words lines;
    for (const Json& event : json_lines(berm(Words{"log", "--json"} + filters).out)) {
      lines.push_back(join(
          {event["verdict"], event["action"], std::string(relative_to(event.value("path", ""), workspace()))},
          " "));
    }
    return lines;
  }

  std::string run_directory() const { return state() + "/runs/" + list(state() + "/runs").at(0); }

  // A run that has made `first`, and makes `second` once it reads a line.
  Child waiting_run() const {
    return start(wrapped({"sh", "-c", ": > first; echo ready; read go; : > second"}));
  }
};
BERM_SUITE(Audit, both_modes());

TEST_P(Audit, HoldsChangesExecsAndRefusals) {
  policy("budget: {max_deletes: 1}");
  write_files("old", 2);
  run_shell("echo x > new; mv new moved; chmod +x moved; cat old1; rm old1 old2; echo x > $TMPDIR/scratch");
  EXPECT_THAT(logged({"--path", "."}),
              ElementsAre("allowed create new", "allowed rename new", "allowed metadata moved",
                          "allowed delete old1", "denied delete old2"));
  EXPECT_THAT(logged({"--action", "create"}), SizeIs(1));
  EXPECT_THAT(logged({"--action", "exec"}), Contains(testing::EndsWith("/rm")));
  EXPECT_THAT(logged({"--rule", "budget"}), ElementsAre("denied delete old2"));
  EXPECT_THAT(logged({"--verdict", "allowed", "--action", "delete"}), ElementsAre("allowed delete old1"));
  EXPECT_THAT(logged({"--after", "1000"}), IsEmpty());
  EXPECT_THAT(berm({"log", "--denied"}).lines(),
              ElementsAre(AllOf(HasSubstr("old2"), HasSubstr("budget.max_deletes"))));

  const auto deletes = json_lines(berm({"log", "--json", "--action", "delete"}).out);
  ASSERT_THAT(deletes, SizeIs(2));
  EXPECT_EQ(deletes[0]["reversible"], true);
  EXPECT_EQ(deletes[1]["program"], "rm");
  EXPECT_EQ(deletes[1]["errno"], EDQUOT);
  EXPECT_THAT(deletes[1]["message"], HasSubstr("used up"));
}

TEST_P(Audit, HoldsReadsOnlyWhenAsked) {
  write("a");
  run({"cat", "a"});
  EXPECT_THAT(logged({"--path", "a"}), IsEmpty());
  run({"cat", "a"}, {"--set", "audit.reads=true"});
  EXPECT_THAT(logged({"--path", "a"}), ElementsAre("allowed read a"));
}

TEST_P(Audit, MissesNothingOfParallelWriters) {
  policy("budget: {max_files: none}");
  EXPECT_THAT(run_shell("for p in a b c d; do (for i in $(seq 400); do : > $p$i; done) & done; wait"),
              Succeeds());
  EXPECT_THAT(logged({"--action", "create"}), SizeIs(1600));
  EXPECT_THAT(berm({"verify"}), AllOf(Exits(0), Prints("intact; sealed")));
}

TEST_P(Audit, KeepsSecretsOffTheDisk) {
  policy("commands: {deny: [sleep]}\naudit: {file: ~/copy.jsonl}");
  run_shell("env API_TOKEN=swordfish true; sleep --password swordfish", {"--report", path("~/report.json")});
  EXPECT_THAT(berm({"log"}), AllOf(Prints("API_TOKEN=***"), Prints("denied")));
  EXPECT_THAT(plain({"grep", "-rl", "swordfish", state(), home()}), Exits(1));
}

TEST_P(Audit, ShowsAHostileNameAsText) {
  run({"touch", "a\n\x1b[2J\xff\""});
  EXPECT_THAT(berm({"log", "--action", "create"}).lines(), ElementsAre(HasSubstr("a\\n\\x1b[2J\\xff\"")));
  EXPECT_THAT(logged({"--action", "create"}), ElementsAre("allowed create a\\n\\x1b[2J\\xff\""));
}

TEST_P(Audit, GroupsByCommand) {
  write("agent.sh", "sh -c 'touch a; exit 3'\n: > own\nsh -c 'touch b; true'\n");
  run({"bash", "agent.sh"});
  const auto groups = json_lines(berm({"log", "--by-command", "--action", "create", "--json"}).out);
  ASSERT_THAT(groups, SizeIs(3));
  EXPECT_EQ(groups[0]["events"][0]["path"], path("a"));
  EXPECT_EQ(groups[0]["exit_code"], 3);
  EXPECT_EQ(groups[1]["command"], 0);
  EXPECT_THAT(berm({"log", "--by-command"}), Prints("command 1: touch a; exit 3  (exit 3)"));
}

TEST_P(Audit, VerifyFindsAMissingTail) {
  run({"touch", "a"});
  EXPECT_THAT(berm({"verify"}), Exits(0));
  Database(run_directory(), "audit.db", false)
      .execute("DROP TRIGGER no_delete; DELETE FROM events WHERE seq > 1");
  EXPECT_THAT(berm({"verify"}), AllOf(Exits(1), Prints("missing after event 1")));
}

TEST_P(Audit, SurvivesKill9) {
  Child agent = waiting_run();
  ASSERT_TRUE(agent.wait_for_output("ready"));
  ASSERT_TRUE(wait_until([&] { return !logged({"--path", "first"}).empty(); }));
  EXPECT_THAT(berm({"verify"}), AllOf(Exits(0), Prints("still going")));
  agent.signal(SIGKILL);
  agent.finish();
  EXPECT_THAT(berm({"verify"}), AllOf(Exits(0), Prints("not sealed")));
  const Json status = Json::parse(berm({"status", "--json"}).out);
  EXPECT_EQ(status["status"], "killed");
  EXPECT_EQ(status["affected_files"], Json({"first"}));
}

TEST_P(Audit, FollowsARunToItsEnd) {
  Child agent = waiting_run();
  ASSERT_TRUE(agent.wait_for_output("ready"));
  Child follower = start({"berm", "log", "--follow", "--action", "create"});
  ASSERT_TRUE(follower.wait_for_output("first"));
  agent.finish();
  EXPECT_THAT(follower.finish(), AllOf(Exits(0), Prints("second")));
}

TEST_P(Audit, StreamsEveryEventToASubscriber) {
  Child agent = waiting_run();
  ASSERT_TRUE(agent.wait_for_output("ready"));
  Fd stream;
  ASSERT_TRUE(wait_until([&] { return static_cast<bool>(stream = connect_to(run_directory(), "events")); }));
  const std::string start = read_all(stream.get(), 1).value_or("");
  agent.finish();
  EXPECT_EQ(start + read_all(stream.get()).value_or(""), berm({"log", "--json"}).out);
}

TEST_P(Audit, ASubscriberThatNeverReadsHoldsUpNothing) {
  Child agent = start(wrapped({"sh", "-c", "echo ready; read go; for i in $(seq 3000); do : >> a; done"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  Fd stream;
  ASSERT_TRUE(wait_until([&] { return static_cast<bool>(stream = connect_to(run_directory(), "events")); }));
  EXPECT_EQ(read_all(stream.get(), 1), "{");
  EXPECT_THAT(agent.finish(), Succeeds());
  EXPECT_THAT(logged({"--path", "a"}), SizeIs(3000));
}

TEST_P(Audit, IsClosedToTheRunItself) {
  EXPECT_THAT(run({"berm", "log"}), AllOf(Exits(125), Says("only outside")));
  EXPECT_THAT(run({"berm", "metrics"}), AllOf(Exits(125), Says("only outside")));
}

TEST_P(Audit, CopiesToAFileThatTheRunCannotChange) {
  policy("audit: {file: " + path("copy.jsonl") + "}");
  EXPECT_THAT(run_shell(": > a; rm -f copy.jsonl"), Refuses("copy.jsonl"));
  const std::string first = berm({"log", "--json"}).out;
  EXPECT_EQ(read("copy.jsonl"), first);
  run({"true"});
  EXPECT_EQ(read("copy.jsonl"), first + berm({"log", "--json"}).out);
}

// The events are many times what a pipe holds.
TEST_P(Audit, APipeWhoseReaderPausesHoldsUpNothingAndGetsEverything) {
  const Words agent = wrapped({"sh", "-c", "for i in $(seq 1000); do : >> a; done; echo changed >&2"},
                              {"--set", "audit.file=/dev/fd/3"});
  Child pipeline =
      start(Words{"sh", "-c", R"(exec 4<&0; "$@" 3>&1 | { read go <&4; cat > copy; })", "sh"} + agent);
  ASSERT_TRUE(pipeline.wait_for_error("changed"));
  EXPECT_THAT(pipeline.finish(), Succeeds());
  EXPECT_EQ(read("copy"), berm({"log", "--json"}).out);
}

TEST_P(Audit, APipeThatIsNeverReadDoesNotKeepTheRunFromStopping) {
  // Over 4 MB of events, which is more than the supervisor queues.
  const std::string script =
      "w=$(printf %0100000d 0); for i in $(seq 60); do /bin/true $w; done; echo ready >&2; read go";
  Child pipeline = start(Words{"sh", "-c", R"(mkfifo ~/pipe; "$@" 3<>~/pipe)", "sh"} +
                         wrapped({"sh", "-c", script}, {"--set", "audit.file=/dev/fd/3"}));
  ASSERT_TRUE(pipeline.wait_for_error("ready"));
  EXPECT_THAT(berm({"stop"}), Succeeds());
  EXPECT_THAT(pipeline.finish(),
              AllOf(Exits(128 + SIGTERM), Says("nothing reads audit.file"), Says("--json --after ")));
  EXPECT_THAT(berm({"verify"}), Succeeds());
}

TEST_P(Audit, AnUnwritableCopyStopsTheRunBeforeItStarts) {
  EXPECT_THAT(run({"touch", "a"}, {"--set", "audit.file=~/nowhere/copy"}),
              AllOf(Exits(125), Says("audit.file")));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Audit, RefusesChangesWhileItCannotBeWritten) {
  const Result result =
      run_shell("while echo x >> a; do sleep 0.02; done", {"--set", "audit.file=/dev/full"});
  EXPECT_THAT(result, AllOf(Refuses("the audit cannot be written"), Says("the audit is incomplete")));
}

TEST_P(Audit, MetricsAddUpRunsAndPassPromtool) {
  policy("budget: {max_files: 1}\ncommands: {deny: [sleep]}");
  run_shell("touch a b; sleep 0");
  run_shell("touch c d e");
  const Result metrics = berm({"metrics"});
  EXPECT_THAT(metrics, AllOf(Prints("berm_runs_total 2\n"), Prints("berm_loops_total 0\n"),
                             Prints("berm_budget_violations_total{rule=\"budget.max_files\"} 3\n"),
                             Prints("berm_rejected_commands_total{rule=\"commands.deny\"}"),
                             Prints("berm_decisions_total{action=\"create\",verdict=\"allowed\"} 2\n")));
  const std::string promtool = join_path(parent_of(parent_of(berm_path())), "tools/promtool");
  if (!exists(promtool)) GTEST_SKIP() << "no " << promtool << "; ./dev test fetches it";
  EXPECT_THAT(plain({promtool, "check", "metrics"}, metrics.out), Exits(0));
  EXPECT_THAT(plain({promtool, "check", "metrics"}, metrics.out + "{\n"), Fails());
}

TEST_P(Audit, MetricsAreServedOnLoopbackAndOutliveTheirRuns) {
  Child server = start({"berm", "metrics", "--listen", "127.0.0.1:0"});
  ASSERT_TRUE(server.wait_for_error("/metrics\n"));
  const std::string port = split(split(server.so_far().err, ':').back(), '/').front();
  const auto get = [&](const std::string& target) {
    return plain({"bash", "-c",
                  "exec 3<>/dev/tcp/127.0.0.1/$0; printf 'GET %s HTTP/1.0\\r\\n\\r\\n' $1 >&3; cat <&3", port,
                  target});
  };
  EXPECT_THAT(get("/metrics"), AllOf(Prints("200 OK"), Prints("berm_runs_total 0\n")));
  EXPECT_THAT(get("/other"), Prints("404"));
  run({"touch", "a"});
  const auto counts_the_run = Prints("{action=\"create\",verdict=\"allowed\"} 1\n");
  EXPECT_THAT(get("/metrics"), counts_the_run);
  remove(run_directory());
  EXPECT_THAT(get("/metrics"), counts_the_run);
  EXPECT_THAT(berm({"metrics", "--listen", port}), AllOf(Exits(125), Says("in use")));
}

TEST_P(Audit, TheReportShowsCommandsDiffsAndRefusalsAsText) {
  policy("budget: {max_files: 1}");
  write("<img src=x>", "old\n");
  write("agent.sh", "sh -c 'for f in *x*; do echo \"<script>\" > \"$f\"; done; touch second'\n");
  run({"bash", "agent.sh"});
  EXPECT_THAT(berm({"report", "-o", path("~/run.html")}), Exits(0));
  EXPECT_THAT(read("~/run.html"), AllOf(HasSubstr("<code>&lt;img src=x&gt;</code>"), HasSubstr(">-old<"),
                                        HasSubstr(">+&lt;script&gt;<"), HasSubstr("<b>1</b>commands"),
                                        HasSubstr("refused create of second"), HasSubstr("limit 1"),
                                        Not(HasSubstr("<img")), Not(HasSubstr("<script"))));
}

TEST_P(Audit, TheReportListsFilesEvenWithoutUndo) {
  run({"touch", "made"}, {"--set", "undo.enabled=false"});
  EXPECT_THAT(berm({"report", "-o", "-"}),
              AllOf(Exits(0), Prints("There are no diffs"), Prints("<code>made</code>")));
}

TEST(AuditCommands, ExplainBadInput) {
  const Sandbox box;
  const std::pair<Words, const char*> cases[] = {{{"log", "--verdict", "maybe"}, "unknown verdict"},
                                                 {{"log", "--after", "-1"}, "whole number"},
                                                 {{"log", "--follow", "--by-command"}, "not both"},
                                                 {{"metrics", "--listen", "70000"}, "no port 70000"},
                                                 {{"report"}, "say where"},
                                                 {{"grant"}, "say what to grant"},
                                                 {{"grant", "--files", "many"}, "whole number"},
                                                 {{"verify", "nosuchrun"}, "nosuchrun"}};
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(box.berm(arguments), AllOf(Exits(125), Says(message)));
}

}  // namespace
}  // namespace berm::test
