// Signals, job control, and what a program leaves behind.

#include <csignal>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Processes = EndToEnd;
BERM_SUITE(Processes, both_modes());

TEST_P(Processes, HearSignalsSentToBerm) {
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    const std::string script = "trap 'exit 7' " + std::to_string(number) + "; sleep 100 & echo ready; wait";
    Child agent = start(wrapped({"sh", "-c", script}));
    ASSERT_TRUE(agent.wait_for_output("ready"));
    agent.signal(number);
    EXPECT_THAT(agent.finish(), Exits(7)) << "signal " << number;
  }
}

TEST_P(Processes, DieOfABrokenPipe) {
  const Words caller = {"bash", "-c", R"("$@" | head -n 1; echo ${PIPESTATUS[0]})", "sh"};
  EXPECT_THAT(plain(caller + wrapped({"yes"})), Answers("y 141"));
}

TEST_P(Processes, LeftRunningAreEndedAndListed) {
  const Result result = run_shell(R"(
    setsid sh -c 'trap "" TERM HUP; exec tail -f /dev/null' &
    echo $!
    until grep -qx tail /proc/$!/comm; do sleep 0.01; done)");
  EXPECT_THAT(result, AllOf(Exits(0), Says("tail")));
  EXPECT_FALSE(is_alive(std::stoi(result.out)));
}

TEST_P(Processes, StayEnforcedAfterADoubleFork) {
  write("daemon", R"(
    while kill -0 $1 2>/dev/null; do sleep 0.01; done
    driver 'write a' "write $HOME/a" >$TMPDIR/answers)");
  EXPECT_THAT(run_shell(R"(mkfifo $TMPDIR/answers; sh -c 'setsid sh daemon $$ &'; cat $TMPDIR/answers)"),
              Answers("ok EACCES"));
}

TEST_P(Processes, AreReapedWhenOrphaned) {
  EXPECT_THAT(run_shell(R"(
    orphan=$(sh -c 'while [ -e /proc/$$ ]; do sleep 0.01; done >/dev/null & echo $!')
    while [ -e /proc/$orphan ]; do sleep 0.01; done
    exit 3)"),
              Exits(3));
}

class Terminal : public EndToEnd {
 protected:
  // An interactive shell outside berm, for the tests in which berm itself is a job.
  Child start_shell() {
    set_env("PS1", "prompt> ");
    set_env("RUN", std::string("berm run -q --mode ") + mode_name(variant().mode) + " --");
    return start_on_terminal({"bash", "--norc", "--noprofile", "--noediting", "-i"});
  }
};
BERM_SUITE(Terminal, with_each_user(both_modes()));

TEST_P(Terminal, IsTheProgramsOwn) {
  Child agent = start_on_terminal(
      wrapped({"sh", "-c",
               "test -t 0 -a -t 1 && read line </dev/tty && echo got $line >/dev/tty && echo also >$(tty)"}));
  agent.feed("typed\n");
  EXPECT_THAT(agent.finish(), AllOf(Exits(0), Prints("got typed"), Prints("also")));
}

TEST_P(Terminal, CtrlCEndsTheProgram) {
  Child agent = start_on_terminal(wrapped({"sh", "-c", "echo ready; exec cat"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  agent.feed("\x03");
  EXPECT_THAT(agent.finish(), Exits(128 + SIGINT));
}

TEST_P(Terminal, CtrlCReachesAHandlerOnce) {
  write("count.py", R"(
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
print("again" if signal.sigtimedwait([signal.SIGINT], 0.2) else "once", flush=True)
)");
  Child agent = start_on_terminal(wrapped({"python3", "count.py"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  agent.feed("\x03");
  EXPECT_THAT(agent.finish(), AllOf(Exits(0), Prints("once")));
}

TEST_P(Terminal, ResizingReachesTheProgram) {
  Child agent =
      start_on_terminal(wrapped({"sh", "-c", "trap 'stty size; exit' WINCH; sleep 100 & echo ready; wait"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  agent.resize_terminal(50, 132);
  EXPECT_THAT(agent.finish(), Prints("50 132"));
}

TEST_P(Terminal, CtrlZStopsTheJobAndFgResumesIt) {
  write("agent", "echo ready; read line; echo $line >answer; exit 5");
  Child shell = start_shell();
  shell.feed("$RUN sh agent\n");
  ASSERT_TRUE(shell.wait_for_output("ready"));
  shell.feed("\x1a");
  ASSERT_TRUE(shell.wait_for_output("Stopped") && shell.wait_for_output("prompt> "));
  shell.feed("fg; exit\n");
  ASSERT_TRUE(shell.wait_for_output("sh agent"));
  shell.feed("resumed\n");
  EXPECT_THAT(shell.finish(), Exits(5));
  EXPECT_EQ(read("answer"), "resumed\n");
}

// Full-screen programs read Ctrl-Z as a key, and stop only themselves.
TEST_P(Terminal, AProgramThatStopsItselfStopsTheJob) {
  write("agent", "kill -TSTP $$; : >resumed; exit 5");
  Child shell = start_shell();
  shell.feed("$RUN sh agent\n");
  ASSERT_TRUE(shell.wait_for_output("Stopped") && shell.wait_for_output("prompt> "));
  EXPECT_FALSE(exists("resumed"));
  shell.feed("fg; exit\n");
  EXPECT_THAT(shell.finish(), Exits(5));
}

TEST_P(Terminal, AShellInsideHasJobControl) {
  write("job", "echo ready; read line; echo got $line");
  write("~/.bashrc", "PS1=inner:");
  Child shell = start_shell();
  shell.feed("$RUN bash --noediting -i\n");
  ASSERT_TRUE(shell.wait_for_output("inner:"));
  shell.feed("sh job\n");
  ASSERT_TRUE(shell.wait_for_output("ready"));
  shell.feed("\x1a");
  ASSERT_TRUE(shell.wait_for_output("Stopped") && shell.wait_for_output("inner:"));
  shell.feed("fg\n");
  ASSERT_TRUE(shell.wait_for_output("sh job"));
  shell.feed("line\n");
  ASSERT_TRUE(shell.wait_for_output("got line") && shell.wait_for_output("inner:"));
  shell.feed("exit 6\n");
  ASSERT_TRUE(shell.wait_for_output("prompt> "));
  shell.feed("exit\n");
  EXPECT_THAT(shell.finish(), AllOf(Exits(6), Not(Prints("job control"))));
}

TEST_P(Terminal, AProgramCanMakeItsOwn) {
  EXPECT_THAT(run({"script", "-qec", "test -t 0 && echo inside >/dev/tty", "/dev/null"}),
              AllOf(Succeeds(), Prints("inside")));
}

}  // namespace
}  // namespace berm::test
