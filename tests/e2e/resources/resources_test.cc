// The `resources` and `env` sections. The limits are held by a cgroup or by sampling, whichever the machine
// gives, and these tests expect what the two have in common.

#include <csignal>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

Words python(const std::string& statements) {
  return {"python3", "-BIS", "-c", "import os, sys, time\n" + statements};
}

using Environment = EndToEnd;
BERM_SUITE(Environment, with_each_user(both_modes()));

TEST_P(Environment, DeniedVariablesAreRemovedAndAllowExceptsSome) {
  for (const char* name : {"AWS_SECRET", "AWS_REGION", "OTHER"}) set_env(name, "set");
  policy("env: {deny: ['AWS_*'], allow: [AWS_REGION]}");
  EXPECT_THAT(run_shell("echo ${AWS_SECRET-unset} $AWS_REGION $OTHER"), Answers("unset set set"));
}

TEST_P(Environment, DenyingEverythingLeavesTheRunEnforced) {
  write("~/file");
  policy("env: {deny: ['*'], allow: [PATH]}");
  EXPECT_THAT(run_shell("echo ${HOME-unset}; rm ../home/file"), AllOf(Answers("unset"), Refuses("delete")));
}

TEST_P(Environment, ADeniedVariableIsNotInTheSupervisorsProcEntryEither) {
  set_env("TOKEN", "hunter2");
  set_env("OTHER", "shown");
  policy("env: {deny: [TOKEN]}");
  EXPECT_THAT(run_shell("cat /proc/$PPID/environ /proc/$$/environ"),
              AllOf(Not(Prints("hunter2")), Prints("shown")));
}

using Resources = EndToEnd;
BERM_SUITE(Resources, with_each_user(both_modes()));

TEST_P(Resources, TheTimeoutEndsTheWholeTree) {
  policy("resources: {timeout: 1s}");
  const Result result = run_shell("setsid sleep 600 & echo $!; sleep 600");
  EXPECT_THAT(result, AllOf(Exits(124), Says("resources.timeout (1s)")));
  for (const std::string& pid : result.lines()) EXPECT_FALSE(is_alive(std::stoi(pid)));
  policy("resources: {timeout: 1h, idle_timeout: 1h}");
  EXPECT_THAT(run_shell("exit 3"), Exits(3));
}

TEST_P(Resources, MemoryIsLimitedForTheTreeAndTheLargestProcessPays) {
  policy("resources: {memory: 100MB}");
  EXPECT_THAT(run(python(R"(
mine = b"x" * 30_000_000
if os.fork() == 0:
    del mine
    more = b"y" * 90_000_000
    time.sleep(600)
print(os.wait()[1])
)")),
              AllOf(Answers(std::to_string(SIGKILL)), Refuses("resources.memory (100MB)")));
  EXPECT_THAT(berm({"log", "--denied", "--json"}), Prints("resources.memory"));
}

TEST_P(Resources, MemoryThatIsSharedOrOnlyReservedIsNotCountedAgain) {
  policy("resources: {memory: 100MB}");
  EXPECT_THAT(run(python(R"(
import mmap
reserved, shared = mmap.mmap(-1, 1_000_000_000), b"x" * 40_000_000
for _ in range(4):
    if os.fork() == 0:
        time.sleep(0.4)
        os._exit(0)
print(sum(os.wait()[1] for _ in range(4)))
)")),
              AllOf(Succeeds(), Answers("0")));
}

TEST_P(Resources, TheProcessCountComesBackUnderItsLimit) {
  policy("resources: {processes: 10}");
  EXPECT_THAT(run(python(R"(
alive = 0
for _ in range(30):
    try:
        if os.fork() == 0:
            time.sleep(600)
        alive += 1
    except BlockingIOError:
        pass
while alive >= 10:
    os.wait()
    alive -= 1
print(alive)
)")),
              AllOf(Answers("9"), Refuses("resources.processes (10)")));
  EXPECT_THAT(run_shell("for i in $(seq 30); do /bin/true | /bin/true; done"), Succeeds());
}

TEST_P(Resources, ObservingKillsNothing) {
  policy("resources: {memory: 20MB}");
  Child agent = start(wrapped(python("held = b'x' * 40_000_000; input()"), {"--observe"}));
  EXPECT_TRUE(agent.wait_until([&] {
    return berm({"log", "--json"}).out.find("would_deny") != std::string::npos;
  }));
  agent.feed("\n");
  EXPECT_THAT(agent.finish(), Succeeds());
}

// These take seconds each, and do not depend on the user.
using SlowResources = EndToEnd;
BERM_SUITE(SlowResources, both_modes());

TEST_P(SlowResources, TheIdleTimeoutSparesARunThatPrintsOrComputes) {
  policy("resources: {idle_timeout: 1s}");
  EXPECT_THAT(run(python(R"(
for _ in range(12):
    print(end=".", flush=True)
    time.sleep(0.1)
until = time.monotonic() + 1.2
while time.monotonic() < until:
    pass
print("survived", flush=True)
time.sleep(600)
)")),
              AllOf(Exits(124), Prints("survived"), Says("resources.idle_timeout (1s)")));
}

TEST_P(SlowResources, CpuTimeStaysNearItsShare) {
  policy("resources: {cpu: 20%}");
  // A loaded machine only lowers the share.
  EXPECT_THAT(run(python(R"(
began, used = time.monotonic(), time.process_time()
while time.process_time() < used + 0.4:
    pass
print(0.4 / (time.monotonic() - began) < 0.5)
)")),
              AllOf(Succeeds(), Answers("True")));
}

TEST_P(SlowResources, AShellDoesNotSeeItsJobBeingThrottled) {
  policy("resources: {cpu: 30%}");
  Child shell = start_on_terminal(wrapped({"bash", "--norc", "-i"}));
  shell.feed("python3 -BIS -c 'import time\nwhile time.process_time() < 0.3: pass'; echo status=$?; exit\n");
  EXPECT_THAT(shell.finish(), AllOf(Prints("status=0"), Not(Prints("Stopped"))));
}

}  // namespace
}  // namespace berm::test
