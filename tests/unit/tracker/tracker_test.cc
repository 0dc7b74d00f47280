#include <unistd.h>

#include <csignal>
#include <mutex>

#include "launcher/base/processes/process_table.h"
#include "launcher/base/processes/script.h"
#include "launcher/guards/commands/footprint.h"
#include "policy/engine/limits.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

TEST(Script, IsFoundHoweverTheOptionsAreSpelled) {
  for (const Words& argv : std::vector<Words>{{"sh", "-c", "make"},
                                              {"/bin/bash", "-lc", "make", "name"},
                                              {"bash", "-c", "-l", "make"},
                                              {"-zsh", "-o", "pipefail", "-c", "--", "make"},
                                              {"bash", "--norc", "-euo", "pipefail", "-c", "make"},
                                              {"busybox", "sh", "-c", "make"}}) {
    EXPECT_EQ(inline_script(argv), "make") << testing::PrintToString(argv);
  }
  for (const Words& argv : std::vector<Words>{{},
                                              {"sh"},
                                              {"sh", "-c"},
                                              {"sh", "build.sh", "-c", "x"},
                                              {"python3", "-c", "x"},
                                              {"bash", "--norc", "x"}}) {
    EXPECT_EQ(inline_script(argv), std::nullopt) << testing::PrintToString(argv);
  }
}

Words claude(const std::string& script, const std::string& name) {
  return {"/bin/bash", "-c",
          "source /h/.claude/shell-snapshots/snapshot-bash-17-" + name + ".sh && eval '" + script +
              "' < /dev/null && pwd -P >| /tmp/claude-" + name + "-cwd"};
}

TEST(Script, AgentsTemporaryNamesDoNotTellRunsApart) {
  EXPECT_EQ(command_signature(claude("pytest", "1a2b")), command_signature(claude("pytest", "ffe0")));
  EXPECT_NE(command_signature(claude("pytest", "1a2b")), command_signature(claude("pytest -x", "1a2b")));
  EXPECT_NE(command_signature({"sh", "-c", "sh /tmp/a"}), command_signature({"sh", "-c", "sh /tmp/b"}));
  EXPECT_NE(command_signature({"rm", "a b"}), command_signature({"rm", "a", "b"}));
}

TEST(Script, SummaryIsShortPlainAndFreeOfSecrets) {
  EXPECT_EQ(command_summary(claude("pytest -x", "1a2b")), "pytest -x");
  EXPECT_EQ(command_summary(claude(R"(echo '"'"'a b'"'"')", "1a2b")), "echo 'a b'");
  const std::string codex = "if . '/h/.codex/shell_snapshots/1.sh'; then :; fi\n\nexec '/bin/bash' -c 'rm a'";
  EXPECT_EQ(command_summary({"bash", "-c", codex}), "rm a");
  EXPECT_EQ(command_summary({"make", "a b"}), "make 'a b'");
  EXPECT_EQ(command_summary({"sh", "-c", "echo \x1b[2J"}), "echo \\x1b[2J");
  EXPECT_THAT(command_summary({"sh", "-c", "PASSWORD=hunter2 deploy"}), Not(HasSubstr("hunter2")));
  EXPECT_EQ(command_summary({"sh", "-c", std::string(119, 'x') + "éé"}), std::string(119, 'x') + "...");
}

TEST(Script, TellsProgramsFromBuiltins) {
  for (const char* script :
       {"make", "cd a && A=1 make", "echo $(date)", "if true; then ls; fi", "eval 'ls'"}) {
    EXPECT_THAT(programs_of(script), SizeIs(1)) << script;
  }
  for (const char* script : {"", "exit 1", "echo 'a; b' >&2; false", "cd a && [ -f b ] || exit 3"}) {
    EXPECT_THAT(programs_of(script), IsEmpty()) << script;
  }
  EXPECT_TRUE(mentions_program("cd a;/usr/bin/berm why", "berm"));
  EXPECT_FALSE(mentions_program("cat berm.yaml berm/x", "berm"));
}

Action change(Op op, std::string_view path, std::string_view to = "", FileKind there = FileKind::kAbsent) {
  const Match guarded{.path_class = PathClass::kGuarded};
  return {.op = op,
          .target = {path, op == Op::kCreate ? FileKind::kAbsent : FileKind::kFile, guarded},
          .destination = {to, there, guarded}};
}

TEST(Spread, CountsTheDirectoriesBelowTheCommonParent) {
  Spread spread;
  spread.add("/w/a/b/c/x");
  spread.add("/w/a/b/c/y");
  EXPECT_EQ(spread.depth(), 0);
  spread.add("/w/a/b/cd/z");
  EXPECT_EQ(spread.depth(), 1);
  EXPECT_EQ(spread.parent(), "/w/a/b");
  spread.add("/top");
  EXPECT_EQ(spread.depth(), 4);
}

TEST(Footprint, AChangeInFlightCountsAndAFailedOneDoesNot) {
  Footprint footprint;
  const Action deep = change(Op::kWrite, "/w/a/b/x");
  const Action top = change(Op::kWrite, "/w/y");
  EXPECT_TRUE(footprint.reserve(1, deep, 1, 0).allowed);
  EXPECT_FALSE(footprint.reserve(2, top, 1, 0).allowed);
  footprint.settle(2, top, false);
  footprint.settle(1, deep, false);
  EXPECT_TRUE(footprint.reserve(3, top, 1, 0).allowed);
  footprint.settle(3, top, true);
  EXPECT_FALSE(footprint.reserve(4, deep, 1, 0).allowed);
  EXPECT_TRUE(footprint.reserve(5, deep, 1, 1).allowed) << "after a refill";
}

TEST(Footprint, AnApprovedDepthIsNotAskedForAgain) {
  Footprint footprint;
  footprint.settle(1, change(Op::kWrite, "/w/y"), true);
  footprint.settle(2, change(Op::kWrite, "/w/a/b/x"), true);
  EXPECT_TRUE(footprint.reserve(3, change(Op::kWrite, "/w/a/b/z"), 1, 0).allowed);
  EXPECT_FALSE(footprint.reserve(4, change(Op::kWrite, "/w/a/b/c/z"), 1, 0).allowed);
}

TEST(Footprint, TemporaryFilesAreNotCounted) {
  Footprint footprint;
  for (const Action& action :
       {change(Op::kCreate, "/w/t"), change(Op::kRename, "/w/t", "/w/a", FileKind::kFile),
        change(Op::kWrite, "/w/a"), change(Op::kCreate, "/w/lock"), change(Op::kDelete, "/w/lock"),
        change(Op::kRename, "/w/b", "/w/c"), change(Op::kDelete, "/w/d")}) {
    footprint.settle(0, action, true);
  }
  EXPECT_EQ(footprint.files(), 3);
  footprint.reserve(1, change(Op::kWrite, "/w/e"), kUnlimited, 0);
  EXPECT_EQ(footprint.files(), 4) << "a change that is not settled yet";
}

// This process stands in for the supervisor, and a shell for the agent. No exec is reported.
class Tracker : public testing::Test, public Sandbox {
 protected:
  Tracker() {
    table_.listen([this](const CommandEnd& end) {
      const std::lock_guard lock(mutex_);
      ends_.push_back(end);
    });
    table_.start(agent_.pid());
  }
  ~Tracker() override { table_.stop(); }

  // The script prints a line of "PID." for the process of interest.
  pid_t launch(const std::string& script) {
    agent_.feed(script + "\n");
    agent_.wait_for_output(".\n");
    return std::stoi(agent_.so_far().lines().back());
  }

  uint64_t command_of(pid_t pid) { return table_.facts_of(pid).command; }

  std::vector<CommandEnd> ends() {
    const std::lock_guard lock(mutex_);
    return ends_;
  }

  Child agent_ = start({"sh"});
  std::mutex mutex_;
  std::vector<CommandEnd> ends_;
  ProcessTable table_;
};

TEST_F(Tracker, TheOutermostShellOrTheNearestSessionIsTheCommand) {
  write("wait", "echo $$.; exec sleep 1000\n");
  EXPECT_EQ(command_of(launch("sh wait &")), 0);
  EXPECT_EQ(command_of(agent_.pid()), 0);
  EXPECT_EQ(command_of(getppid()), 0);

  const uint64_t shell = command_of(launch("sh -c 'sh -c \"sh wait; :\"; :' &"));
  ASSERT_NE(shell, 0);
  EXPECT_EQ(table_.command(shell)->argv.back(), "sh -c \"sh wait; :\"; :");
  EXPECT_EQ(table_.command(shell)->directory, workspace());

  const uint64_t session = command_of(launch("sh -c 'setsid sh -c \"sh wait; true\"; :' &"));
  ASSERT_NE(session, 0);
  EXPECT_EQ(table_.command(session)->argv.back(), "sh wait; true");
}

TEST_F(Tracker, HearsOfAnEndWithoutBeingAsked) {
  const pid_t leader = launch("setsid sh -c 'echo $$.; read line; exit 3'");
  const uint64_t number = command_of(leader);
  table_.notice_ends();
  EXPECT_THAT(ends(), IsEmpty());
  if (!kernel_keeps_exit_status()) table_.note_exit_code(leader, 3);
  agent_.feed("go\n");
  ASSERT_TRUE(wait_until([this] { return !ends().empty(); }));
  EXPECT_EQ(ends()[0].command.number, number);
  EXPECT_EQ(ends()[0].exit_code, 3);
}

TEST_F(Tracker, ReadsTheStatusOfALeaderThatNobodyHasReaped) {
  const pid_t leader = launch("setsid sh -c 'echo $$.; exec sleep 1000' & exec sleep 1000");
  command_of(leader);
  ASSERT_TRUE(wait_until([this] { return process_info(agent_.pid())->name == "sleep"; }));
  kill(leader, SIGKILL);
  ASSERT_TRUE(wait_until([this] { return !ends().empty(); }));
  EXPECT_EQ(ends()[0].exit_code, 128 + SIGKILL);
}

TEST_F(Tracker, ASpawnedShellKeepsTheNumberThatItWasGiven) {
  const Words argv{"sh", "-c", "echo $$.; read line"};
  const std::string directory = "/";
  const ProcessTable::Launch spawn{agent_.pid(), 1, true, argv, directory};
  const uint64_t refused = table_.facts_of(agent_.pid(), &spawn).command;
  table_.note_refused(spawn);
  table_.notice_ends();
  ASSERT_THAT(ends(), SizeIs(1));
  EXPECT_EQ(ends()[0].exit_code, 127);

  const uint64_t number = table_.facts_of(agent_.pid(), &spawn).command;
  EXPECT_EQ(number, refused + 1);
  const pid_t child = launch("sh -c 'echo $$.; read line'");
  EXPECT_EQ(command_of(child), number) << "even before the spawn has returned";
  table_.note_spawned(1, child);
  EXPECT_EQ(command_of(child), number);
}

}  // namespace
}  // namespace berm::test
