#include <csignal>

#include "policy/support/paths.h"
#include "tests/harness/end_to_end.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

class Approvals : public EndToEnd {
 protected:
  void ask_for(const std::string& what) { policy("approval: {timeout: 5m, ask: [" + what + "]}"); }

  Child start_shell(const std::string& script) { return start(wrapped({"sh", "-c", script})); }

  // Waits for a request, leaves its JSON in `request_`, and returns its id.
  std::string held(Child& agent) {
    constexpr std::string_view kKey = "\"id\":\"";
    const bool found = agent.wait_until([&] {
      request_ = berm({"approvals", "--json"}).out;
      return !request_.empty();
    });
    return found ? request_.substr(request_.find(kKey) + kKey.size(), 6) : "none";
  }

  void answer(Child& agent, const std::string& verb, const Words& options = {}) {
    EXPECT_THAT(berm(Words{verb, held(agent)} + options), Exits(0));
  }

  // An approval.command that keeps its requests in ~/asked.
  void answer_by(const std::string& script, const std::string& more = "approval: {ask: [delete], ") {
    write("approver", "#!/bin/sh\ncat >>" + home() + "/asked\n" + script + "\n", 0755);
    policy(more + "command: [" + path("approver") + "]}");
  }
  size_t times_asked() const { return plain_shell("cat ~/asked").lines().size(); }

  std::string request_;
};
BERM_SUITE(Approvals, both_modes());

TEST_P(Approvals, OneRmIsOneQuestionThatShowsItsImpact) {
  write_files("dir/f", 5);
  write("other");
  commit_workspace();
  write("dir/f1", "edited since\n");
  ask_for("delete");
  Child agent = start_shell("rm -rf dir; rm other");
  const std::string id = held(agent);
  EXPECT_THAT(request_, AllOf(HasSubstr("\"files\":5"), HasSubstr("\"bytes\":49"), HasSubstr("\"in_git\":4"),
                              HasSubstr("\"reversible\":true"), HasSubstr("rm -rf dir")));
  EXPECT_THAT(berm({"approvals"}), Prints("git has a copy of 4 of 5"));
  EXPECT_THAT(list("dir"), SizeIs(5));
  EXPECT_THAT(berm({"approve", id}), Exits(0));

  EXPECT_NE(held(agent), id);
  EXPECT_FALSE(exists("dir"));
  EXPECT_THAT(berm({"approve", id}), AllOf(Exits(1), Says("no request")));
  answer(agent, "reject", {"--note", "Still needed.", "--instead", "mv other old"});
  EXPECT_THAT(agent.finish(), AllOf(Fails(), Refuses("Still needed."), Refuses("instead: mv other old")));
  EXPECT_TRUE(exists("other"));
  EXPECT_THAT(berm({"log", "--json"}).lines(),
              AllOf(Contains(AllOf(HasSubstr("\"held\""), HasSubstr("\"impact\""))),
                    Contains(AllOf(HasSubstr("\"approved\""), HasSubstr("decided_by"))),
                    Contains(AllOf(HasSubstr("\"rejected\""), HasSubstr("decided_by")))));
}

TEST_P(Approvals, AnAnswerCanHoldForACommandOrARule) {
  write_files("f", 5);
  ask_for("delete");
  Child agent = start_shell("setsid -w sh -c 'rm f1; rm f2'; rm f3; rm f4; setsid -w rm f5");
  answer(agent, "approve", {"--command"});
  held(agent);
  EXPECT_THAT(list(), ElementsAre("f3", "f4", "f5"));
  answer(agent, "approve", {"--rule"});
  EXPECT_THAT(agent.finish(), Succeeds());
  EXPECT_THAT(list(), IsEmpty());
}

TEST_P(Approvals, ARejectionSpendsNothingAndOthersRunOn) {
  write_files("f", 2);
  policy("budget: {max_files: 2}\napproval: {timeout: 5m, ask: [f1]}");
  Child agent = start_shell("rm f1 & read go; rm f2; echo done; wait; touch new");
  held(agent);
  agent.feed("go\n");
  agent.wait_for_output("done");
  answer(agent, "reject");
  EXPECT_THAT(agent.finish(), Exits(0));
  EXPECT_THAT(list(), ElementsAre("f1", "new"));
}

TEST_P(Approvals, ADirectoryIsNotRenamedFromUnderAHeldChange) {
  write_files("dir/sub/f", 2);
  const auto before = tree();
  ask_for("delete");
  Child agent = start_shell("rm dir/sub/f1 & read go; driver 'echo {pid}.' 'rename dir moved' && wait $!");
  const std::string id = held(agent);
  agent.feed("go\n");
  ASSERT_TRUE(agent.wait_for_output(".\n"));
  ASSERT_TRUE(wait_until_blocked(std::stoi(agent.so_far().out)));
  EXPECT_THAT(list(), ElementsAre("dir"));
  EXPECT_THAT(berm({"approve", id}), Exits(0));
  EXPECT_THAT(agent.finish(), Exits(0));
  EXPECT_THAT(list("moved/sub"), ElementsAre("f2"));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
}

TEST_P(Approvals, AnExhaustedBudgetCanAsk) {
  write_files("f", 6);
  answer_by("exit 0", "budget: {max_deletes: 2, max_files: 3, on_exceed: ask}\napproval: {");
  EXPECT_THAT(run_shell("rm f*"), Succeeds());
  EXPECT_THAT(list(), ElementsAre("approver"));
  EXPECT_EQ(times_asked(), 1);
}

TEST_P(Approvals, OnlyOlderFilesAreAskedAbout) {
  write("old");
  answer_by("exit 1", "approval: {ask: [delete, overwrite], ");
  EXPECT_THAT(run_shell("echo a >new; echo b >new; mv new next; rm next"), Succeeds());
  for (const char* script : {"echo x >old", "sed -i s/o/x/ old", "mv old $TMPDIR"}) {
    EXPECT_THAT(run_shell(script), AllOf(Fails(), Refuses("approval.ask"))) << script;
  }
  EXPECT_EQ(read("old"), "original\n");
}

TEST_P(Approvals, ARequestKeepsItsIdThroughASignal) {
  write("a");
  ask_for("delete");
  Child agent = start(wrapped({"python3", "-uc", R"(
import os, signal
signal.signal(signal.SIGUSR1, lambda *_: print("signalled"))
print(os.getpid())
while os.path.exists("a"):
    try: os.unlink("a")
    except InterruptedError: pass)"}));
  const std::string id = held(agent);
  agent.wait_for_output("\n");
  const pid_t caller = std::stoi(agent.so_far().out);
  agent.wait_until([&] {
    kill(caller, SIGUSR1);
    return agent.so_far().out.find("signalled") != std::string::npos;
  });
  wait_until([&] { return berm({"approve", id}).exit_code == 0; });
  EXPECT_THAT(agent.finish(), AllOf(Succeeds(), Prints("signalled")));
}

TEST_P(Approvals, AConnectionCanBeHeld) {
  const Words connect = {
      "python3", "-c",
      "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"};
  answer_by("exit 1", "approval: {ask: [connect], ");
  EXPECT_THAT(run(connect), AllOf(Fails(), Refuses("approval.ask")));
  answer_by("exit 0", "approval: {ask: [connect, exec], ");
  EXPECT_THAT(run(connect), Succeeds());
  EXPECT_THAT(read("~/asked"), AllOf(HasSubstr("\"target\":\"127.0.0.1:"), HasSubstr("\"action\":\"exec\"")));
}

TEST_P(Approvals, ExpiryMeansNo) {
  write_files("dir/f", 20);
  policy("approval: {timeout: 1s, ask: [delete]}");
  EXPECT_THAT(run({"rm", "-r", "dir"}), AllOf(Fails(), Refuses("approval.timeout")));
  EXPECT_THAT(list("dir"), SizeIs(20));
  EXPECT_THAT(berm({"log", "--json"}).lines(), Contains(HasSubstr("\"held\"")).Times(1));
}

TEST_P(Approvals, AProgramAnswersAndItsFailureMeansNo) {
  write("a");
  const std::pair<const char*, const char*> refusals[] = {{"echo Not today.; exit 1", "Not today."},
                                                          {"kill -9 $$", "killed by signal 9"},
                                                          {"echo '{broken'", "cannot be used"}};
  for (const auto& each : refusals) {
    answer_by(each.first);
    EXPECT_THAT(run({"rm", "a"}), AllOf(Fails(), Refuses(each.second)));
  }
  answer_by(R"(echo '{"by": "on-call"}')");
  EXPECT_THAT(run({"rm", "a"}), Succeeds());
  EXPECT_THAT(read("~/asked"), HasSubstr("\"path\":\"" + path("a") + "\""));
  EXPECT_THAT(berm({"log", "--json"}), Prints("\"decided_by\":\"on-call\""));
}

TEST_P(Approvals, NothingInsideCanApprove) {
  write("a");
  answer_by("exit 1");
  EXPECT_THAT(run_shell("echo 'exit 0' >approver; rm a"), AllOf(Fails(), Refuses("berm's own files")));
  ask_for("delete");
  Child agent = start_shell("rm a & read id; env -u BERM_RUN berm approve $id; echo exit $?; wait");
  agent.feed(held(agent) + "\n");
  agent.wait_for_output("exit 125");
  answer(agent, "reject");
  EXPECT_THAT(agent.finish(), Says("only outside"));
  EXPECT_TRUE(exists("a"));
}

TEST_P(Approvals, AHiddenArgumentOfTheProgramStaysHidden) {
  write("~/.ssh/token");
  write("open");
  policy("approval: {command: [/bin/true, " + path("~/.ssh/token") + ", " + path("open") + "]}");
  EXPECT_THAT(run_shell("cat ~/.ssh/token"), AllOf(Fails(), Refuses("filesystem.deny")));
  EXPECT_THAT(run_shell("cat open"), Succeeds());
}

TEST_P(Approvals, TheDesktopExampleAnswers) {
  write("<b>");
  write("~/bin/notify-send", "#!/bin/sh\necho \"$@\" >~/shown\ncat ~/choice\n", 0755);
  set_env("PATH", home() + "/bin:" + std::string(parent_of(berm_path())) + ":/usr/bin:/bin");
  const std::string example = source_path("docs/examples/ask-on-desktop.sh");
  policy("filesystem: {read_only: [~/bin]}\napproval: {ask: [delete], command: [" + example + "]}");
  write("~/choice", "no\n");
  EXPECT_THAT(run({"rm", "<b>"}), AllOf(Fails(), Refuses("rejected")));
  EXPECT_THAT(read("~/shown"), HasSubstr("&lt;b&gt;"));
  write("~/choice", "once\n");
  EXPECT_THAT(run({"rm", "<b>"}), Succeeds());
}

TEST_P(Approvals, ACommandIsOneQuestionEachTimeItIsRun) {
  write("bin/npm", "#!/usr/bin/env sh\necho published\n", 0755);
  write("bin2/npm", "#!/usr/bin/env sh\necho published\n", 0755);
  answer_by("exit 0", "approval: {");
  EXPECT_THAT(run_shell("bin/npm publish; bin/npm publish").lines(), ElementsAre("published", "published"));
  EXPECT_EQ(times_asked(), 2);
  answer_by("exit 1", "approval: {");
  EXPECT_THAT(run_shell("PATH=bin:bin2 /usr/bin/env npm publish"), AllOf(Exits(126), Refuses("dry run")));
  EXPECT_EQ(times_asked(), 3);
}

TEST_P(Approvals, TheListOfACleanDoesNotBindALaterGitInTheSameProcess) {
  write("tracked");
  commit_workspace();
  write("stray");
  answer_by("exit 0", "approval: {");
  // The kernel fails the first exec after it was approved: one variable is too long.
  EXPECT_THAT(run({"python3", "-c", R"(
import os, shutil
try:
    os.execve(shutil.which("git"), ["git", "clean", "-f"], {**os.environ, "LONG": "x" * 140000})
except OSError:
    os.execvp("git", ["git", "rm", "-q", "tracked"]))"}),
              Succeeds());
  EXPECT_EQ(times_asked(), 1);
  EXPECT_FALSE(exists("tracked"));
}

TEST_P(Approvals, AForcedPushAsksAndAPlainOneDoesNot) {
  answer_by("exit 1", "approval: {");
  commit_workspace();
  ASSERT_THAT(plain_shell("git init -q --bare remote.git"), Exits(0));
  EXPECT_THAT(run_shell("git push -q remote.git main main:other"), Succeeds());
  for (const char* script :
       {"git push -f remote.git main", "git push remote.git +main", "git push remote.git :other"}) {
    EXPECT_THAT(run_shell(script), AllOf(Fails(), Refuses("commands.ask"))) << script;
  }
  EXPECT_TRUE(exists("remote.git/refs/heads/other"));
}

TEST_P(Approvals, GitCleanIsApprovedWholeOrFileByFile) {
  write("tracked");
  commit_workspace();
  for (const char* name : {"a", "odd\n\xff", "dir/b", "keep", "node_modules/c"}) write(name);
  ASSERT_THAT(plain({"git", "config", "core.fsmonitor", "touch " + home() + "/ran; false"}), Exits(0));
  ask_for("delete");
  Child agent = start_shell("git clean -nf --no-dry-run -d; git clean -f");
  const std::string id = held(agent);
  EXPECT_THAT(request_, HasSubstr(R"(["a","dir/","keep","node_modules/","odd\\n\\xff"])"));
  EXPECT_TRUE(exists("a"));
  EXPECT_FALSE(exists("~/ran"));
  EXPECT_THAT(berm({"approve", id, "--only", "tracked"}), AllOf(Exits(125), Says("not in the list")));
  EXPECT_THAT(berm({"approve", id, "--only", "a"}), AllOf(Exits(125), Says("scratch")));
  answer(agent, "approve", {"--only", "dir", "--only", "node_modules", "--only", "odd\n\xff"});

  held(agent);
  EXPECT_THAT(list(), ElementsAre(".git", "a", "keep", "tracked"));
  write("late");
  answer(agent, "approve");
  agent.finish();
  EXPECT_THAT(list(), ElementsAre(".git", "late", "tracked"));
}

TEST_P(Approvals, APrivilegedResetShowsWhatWouldBeLost) {
  write_files("f", 3);
  commit_workspace();
  write("f1", "edited\n");
  ASSERT_THAT(plain_shell("echo staged >f2 && git add f2"), Exits(0));
  answer_by("exit 0", "extends: privileged\napproval: {");
  EXPECT_THAT(run({"git", "reset", "--hard"}), Succeeds());
  EXPECT_THAT(read("~/asked"), HasSubstr(R"("paths":["f1","f2"])"));
}

TEST_P(Approvals, TheAgentsTerminalOnlyRingsAndCtrlCWorks) {
  write("a");
  ask_for("delete");
  Child agent =
      start_on_terminal(wrapped({"sh", "-c", "trap 'echo interrupted; exit 3' INT; echo x; rm a"}, {"-q"}));
  agent.wait_for_output("\a");
  EXPECT_EQ(agent.so_far().out, "x\r\n\a");
  agent.feed("y\n\x03");
  EXPECT_THAT(agent.finish(), AllOf(Exits(3), Prints("interrupted")));
  EXPECT_TRUE(exists("a"));
}

TEST_P(Approvals, WatchAnswersWithOneKey) {
  write("a\x1b[2J");
  ask_for("delete");
  EXPECT_THAT(berm({"watch"}), AllOf(Exits(125), Says("needs a terminal")));
  Child watch = start_on_terminal({"berm", "watch"});
  watch.wait_for_output("No run is live");
  Child agent = start_shell("rm a*");
  watch.wait_for_output("deletes [");
  watch.wait_for_output("delete a\\x1b[2J");
  watch.wait_until([&] {
    watch.feed("y");
    return !agent.running();
  });
  EXPECT_THAT(agent.finish(), Succeeds());
  watch.feed("q");
  EXPECT_THAT(watch.finish(), Exits(0));
  EXPECT_THAT(list(), IsEmpty());
}

}  // namespace
}  // namespace berm::test
