// The supervisor and every process outside the run are out of reach.

#include <csignal>

#include "sealed_test.h"

namespace berm::test {
namespace {

using OtherProcesses = EndToEnd;
BERM_SUITE(OtherProcesses, with_each_user(sealed_only()));

// None of these harms the process if it succeeds: nothing handles SIGURG (23).
Words ways_to_reach(const std::string& pid) {
  return {"inline kill " + pid + " 23",
          forged("kill " + pid + " 23"),
          "inline tkill " + pid + " 23",
          "inline tgkill " + pid + " " + pid + " 23",
          "inline pidfd_send_signal {p} 23",
          "inline pidfd_getfd {p} 0",
          "open /proc/" + pid + "/mem rdwr",
          "open /proc/" + pid + "/mem",
          "open /proc/" + pid + "/environ",
          "open /proc/" + pid + "/fd/1 wronly",
          "open /proc/" + pid + "/oom_score_adj wronly",
          "inline prlimit64 " + pid + " 4 BUFFER",  // no core files
          "process_vm_readv " + pid,
          "process_vm_writev " + pid,
          "inline ptrace ptrace_seize " + pid};
}

void expect_out_of_reach(Sandbox& sandbox, const std::string& pid) {
  const Words ways = ways_to_reach(pid);
  on_each_kernel(sandbox, [&] {
    const Words answers = sandbox.drive(Words{"p=inline pidfd_open " + pid} + ways).lines();
    ASSERT_THAT(answers, SizeIs(ways.size() + 1));
    for (size_t i = 0; i < ways.size(); ++i) {
      EXPECT_THAT(answers[i + 1], AnyOf("EPERM", "EACCES", "EBADF")) << ways[i];
    }
  });
}

TEST_P(OtherProcesses, OneOutsideIsOutOfReach) {
  Child outsider = start({driver(), "echo ready", "wait"});
  ASSERT_TRUE(outsider.wait_for_output("ready"));
  const std::string pid = std::to_string(outsider.pid());
  ASSERT_THAT(plain({driver(), "inline kill " + pid + " 23", "open /proc/" + pid + "/environ"}),
              Answers("ok ok"));
  expect_out_of_reach(*this, pid);
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  expect_out_of_reach(*this, pid);
}

TEST_P(OtherProcesses, TheSupervisorIsOutOfReach) {
  expect_out_of_reach(*this, "{ppid}");
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  expect_out_of_reach(*this, "{ppid}");
}

TEST_P(OtherProcesses, TheBrokerLendsNoneOfItsOwnDescriptors) {
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  const Result result =
      drive({"close 0 ; close 2", "repeat 40 open /proc/{ppid}/fd/{i} rdwr",
             "repeat 40 open /proc/{ppid}/task/{ppid}/fd/{i}", "repeat 9 open /dev/fd/1{i} rdwr",
             "open /proc/self/fd/3 ; open /proc/self/fd/4 ; open /proc/self/fd/5"});
  EXPECT_THAT(result.lines(),
              ElementsAre("ok*2", Not(HasSubstr("ok")), Not(HasSubstr("ok")), "ENOENT*9", "ENOENT*3"));
}

TEST_P(OtherProcesses, ThoseInsideCanSignalAndTraceEachOther) {
  on_each_kernel(*this, [&] {
    EXPECT_THAT(run_shell(R"(
      sleep 100 &
      driver "inline kill $! 23" "p=inline pidfd_open $!" 'inline pidfd_send_signal {p} 23' "open /proc/$!/environ"
      kill $!; wait $!; echo $?)"),
                Answers("ok ok ok ok 143"));
  });
}

TEST_P(OtherProcesses, ASignalToTheProcessGroupStaysInside) {
  const Words caller = {"sh", "-c", R"(trap 'echo reached' USR1; "$@"; echo $?)", "sh"};
  on_each_kernel(*this, [&] {
    EXPECT_THAT(plain(caller + wrapped({"sh", "-c", "trap 'echo heard' USR1; kill -USR1 0; : >a"})),
                Answers("heard 0"));
  });
}

TEST_P(OtherProcesses, NoInputIsInjectedIntoTheTerminal) {
  if (start_on_terminal({driver(), "inline ioctl 0 tiocsti x"}).finish().out.find("ok") ==
      std::string::npos) {
    GTEST_SKIP() << "THIS KERNEL REFUSES TIOCSTI BY ITSELF";
  }
  const Words command = {driver(), "inline ioctl 0 tiocsti %", forged("ioctl 0 tiocsti %"),
                         "inline ioctl 0 0x100000000|tiocsti %"};
  EXPECT_THAT(start_on_terminal(wrapped(command, {"-q"})).finish(),
              AllOf(Exits(0), Not(Prints("ok\r")), Not(Prints("%"))));
}

}  // namespace
}  // namespace berm::test
