#include "agent.h"

namespace berm::test {
namespace {

using CommandUnits = AgentTest;
BERM_SUITE(CommandUnits, both_modes());

TEST_P(CommandUnits, EachIsRecordedWithItsStatusAndFiles) {
  policy("watchdog: {repeated_failures: 9}");
  write("a");
  EXPECT_THAT(
      agent("cmd 'echo 1 >b; sed -i s/o/0/ a; exit 3'\n save own x\n sh -c 'sh -c \"touch c\"; true'"),
      Answers("fail ok"));
  EXPECT_THAT(events("command", {"command", "exit_code", "files"}), ElementsAre("1 3 2", "2 0 1"));
  EXPECT_THAT(events("command", {"argv"})[0], HasSubstr("sed -i"));
  EXPECT_THAT(events("create", {"command", "path"}), Contains("2 " + path("c")));
  EXPECT_THAT(events("create", {"command", "path"}),
              Contains(AnyOf("0 " + path("own.tmp"), "null " + path("own.tmp"))));
}

TEST_P(CommandUnits, TheFileBudgetStartsOverWithEachAndSparesTheAgent) {
  policy("budget: {max_files_per_command: 2}");
  const Result result = agent(R"(
    cmd 'touch a; touch b; touch c'
    cmd 'touch d e'
    sh -c 'touch f; sh -c "touch g"; touch h' || echo fail
    sh -c 'touch i j; setsid -w touch k l' && echo ok
    (touch m; touch n; touch o) && echo ok)");
  EXPECT_THAT(result, AllOf(Answers("fail ok fail ok ok"), Refuses("budget.max_files_per_command")));
  EXPECT_THAT(list(), ElementsAre("a", "b", "d", "e", "f", "g", "i", "j", "k", "l", "m", "n", "o"));
}

TEST_P(CommandUnits, TheWrappedShellAndItsSubshellsAreNone) {
  policy("budget: {max_files_per_command: 1}");
  EXPECT_THAT(run_shell("touch a b; (touch c d; :); touch e f | cat"), Succeeds());
  EXPECT_THAT(events("command", {"argv"}), IsEmpty());
}

TEST_P(CommandUnits, WhatOutlivesTheLeaderStaysInTheCommand) {
  policy("budget: {max_files_per_command: 1}");
  const Result result = agent(R"(
    mkfifo "$TMPDIR/go" "$TMPDIR/done"
    for start in 'setsid -w' ''; do
      $start sh -c 'touch "first$1"; (read x <"$TMPDIR/go"; touch late; echo >"$TMPDIR/done") &' - "${start:+1}"
      echo >"$TMPDIR/go"; read x <"$TMPDIR/done"
    done)");
  EXPECT_THAT(events("create", {"command", "verdict"}), testing::IsSupersetOf({"1 denied", "2 denied"}))
      << result;
  EXPECT_THAT(list(), ElementsAre("first", "first1"));
}

TEST_P(CommandUnits, DepthIsMeasuredFromTheCommonParent) {
  policy("budget: {max_depth: 1}");
  make_directory("a/b/c/d");
  const Result result = agent(R"(
    cmd 'touch a/b/c/x a/b/c/d/x'
    cmd 'touch top a/x; mkdir -p p/q/r; touch a/b/x'
    cmd 'mv top a/b/c/'
    save a/b/c/d/own 1; save own 1)");
  EXPECT_THAT(result, AllOf(Answers("ok fail fail ok ok"), Says("Disk quota exceeded"),
                            Refuses("budget.max_depth (1) is passed: this command's files would span 2 "
                                    "directory levels below the workspace")));
  EXPECT_FALSE(exists("a/b/x"));
  EXPECT_TRUE(exists("top"));
}

TEST_P(CommandUnits, AShellStartedByTheLibraryIsOneCommand) {
  if (find_program("python3").empty()) GTEST_SKIP() << "needs python3";
  policy("budget: {max_files_per_command: 1}\nwatchdog: {repeated_failures: 9}");
  run({"python3", "-c", R"(
import os, subprocess
os.system("exit 5")
os.system("touch a b")
os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", "touch c d"], os.environ), 0)
os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", "exit 4"], os.environ, setsid=True), 0)
subprocess.run(["touch", "e", "f"], start_new_session=True))"});
  EXPECT_THAT(list(), ElementsAre("a", "c", "e"));
  EXPECT_THAT(events("command", {"exit_code", "files"}), ElementsAre("5 0", "1 1", "1 1", "4 0", "1 1"));
}

TEST_P(CommandUnits, HundredsAtOnceAllEndAndAnOldOneKeepsItsBudget) {
  policy("budget: {max_files_per_command: 1}");
  const Result result = agent(R"(
    cd "$TMPDIR"; mkfifo go done hold; cd "$OLDPWD"
    setsid -w sh -c 'touch first; (read x <"$TMPDIR/go"; touch late; echo >"$TMPDIR/done") &'
    exec 3<>"$TMPDIR/hold"
    for i in $(seq 300); do setsid sh -c 'echo >>"$TMPDIR/up"; read x <&3' & done
    until [ $(cat "$TMPDIR/up" | wc -l) = 300 ]; do sleep 0.1; done
    seq 300 >&3; wait
    for i in $(seq 300); do sh -c :; done
    echo >"$TMPDIR/go"; read x <"$TMPDIR/done")");
  EXPECT_THAT(result, Refuses("create of late: budget.max_files_per_command"));
  EXPECT_THAT(events("command", {"command"}), SizeIs(601));
}

using CommandStatus = AgentTest;
BERM_SUITE(CommandStatus, with_each_user(with_static_driver(both_modes())));

TEST_P(CommandStatus, IsLearnedOnKernelsThatForgetItToo) {
  policy("watchdog: {repeated_failures: 9}");
  const std::string script =
      "setsid -w " + driver() + " 'write a x' 'no-such-call'\n cmd 'exit 3'\n cmd 'ls missing'";
  agent(script);
  EXPECT_THAT(events("command", {"exit_code", "files"}), ElementsAre("2 1", "3 0", "2 0"));
  set_env("BERM_TEST_NO_PIDFD_INFO", "1");
  agent(script);
  EXPECT_THAT(events("command", {"exit_code", "files"}), ElementsAre("2 1", "3 0", "2 0"));
}

}  // namespace
}  // namespace berm::test
