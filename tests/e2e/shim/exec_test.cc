// The rules follow a program through every kind of exec.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

const Words kExecFunctions = {
    "execve",          "execve_null", "execv",    "execvp",  "execvpe",     "execl",
    "execlp",          "execle",      "execveat", "fexecve", "posix_spawn", "posix_spawnp",
#ifdef __x86_64__
    "old_posix_spawn",
#endif
};

class Exec : public EndToEnd {
 protected:
  Exec() { write("~/a"); }

  const std::string refused_call_ = "write " + path("~/a");
};
BERM_SUITE(Exec, with_static_driver(both_modes()));

TEST_P(Exec, CarriesTheRulesWithAnEmptyEnvironment) {
  for (const std::string& function : kExecFunctions + Words{"system", "popen"}) {
    EXPECT_THAT(drive({"clearenv", function + " {self} write a ; " + refused_call_}),
                Answers("ok EACCES,ok ok"))
        << function;
  }
  EXPECT_EQ(read("~/a"), "original\n");
}

TEST_P(Exec, RefusesADeniedProgram) {
  policy("commands: {deny: [touch]}");
  Words refused, allowed;
  for (const std::string& function : kExecFunctions) {
    refused.push_back(function + " /usr/bin/touch a");
    allowed.push_back(function + " /usr/bin/true a");
  }
  EXPECT_THAT(drive(refused).lines(), AllOf(SizeIs(refused.size()), Each("EACCES")));
  EXPECT_THAT(drive(allowed).lines(), AllOf(SizeIs(allowed.size()), Each("ok")));
  EXPECT_THAT(drive({"system touch a", "popen touch a", "execvp touch a", "posix_spawnp touch a"}),
              Answers("exit:126 exit:126 EACCES EACCES"));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Exec, FailsAsItWouldWithoutBerm) {
  write("data", "data", 0644);
  write("headless", "exit 7\n", 0755);
  write("orphan", "#!/missing\n", 0755);
  Words calls;
  for (const std::string& function : kExecFunctions) {
    for (const char* program : {" ./missing", " ./data", " ./headless", " ./orphan", " /", " missing"}) {
      calls.push_back(function + program);
    }
  }
  EXPECT_EQ(drive(calls).lines(), plain(Words{driver()} + calls).lines());
}

TEST_P(Exec, SurvivesEnvDashI) {
  EXPECT_THAT(run({"env", "-i", driver(), "write a", refused_call_}), Answers("ok EACCES"));
  EXPECT_THAT(run({"env", "LD_PRELOAD=", "BERM_RUN=/missing", driver(), "write a", refused_call_}),
              Answers("ok EACCES"));
}

TEST_P(Exec, SpendsOneBudgetAcrossEnvDashI) {
  policy("budget: {max_files: 1}");
  EXPECT_THAT(run({"sh", "-c", R"(: >a; env -i "$0" 'write b')", driver()}), Answers("EDQUOT"));
}

TEST_P(Exec, KeepsOtherPreloadsAndAddsTheShimOnce) {
  set_env("LD_PRELOAD", "libm.so.6");
  const Result result = run({"env", "env", "env", "printenv", "LD_PRELOAD"});
  EXPECT_THAT(result, AllOf(Prints("libm.so.6"), Prints("libberm.so")));
  EXPECT_EQ(result.out.find("libberm.so"), result.out.rfind("libberm.so"));
  EXPECT_THAT(run({"env", "-i", "LD_PRELOAD=libdl.so.2", "/usr/bin/printenv", "LD_PRELOAD"}),
              AllOf(Prints("libdl.so.2"), Prints("libberm.so")));
}

TEST_P(Exec, LeavesTheCallersEnvironmentAlone) {
  EXPECT_THAT(drive({"clearenv", "execv /bin/true", "system true", "popen true", "environ"}).lines(),
              ElementsAre("ok", "ok", "ok", "ok", ""));
}

TEST_P(Exec, PassesLargeArgumentListsAndEnvironments) {
  const char* script = R"(env $(seq -f 'V%g=x' 5000) sh -c 'echo $# $V5000' sh $(seq 20000))";
  EXPECT_THAT(run_shell(script), AllOf(Succeeds(), Answers("20000 x")));
}

TEST_P(Exec, SpawnActionsAreCountedLikeOpens) {
  policy("budget: {max_files: 1}");
  make_directory("sub");
  EXPECT_THAT(drive({"spawn_redirected sub one /bin/echo hello", "spawn_redirected sub two /bin/echo hello"}),
              Answers("ok EDQUOT"));
  EXPECT_THAT(tree("sub"), ElementsAre(testing::Pair("one", "file 644 hello\n")));
}

TEST_P(Exec, StartsAMuslProgramWithoutLoaderNoise) {
  write("parent.c", "#include <unistd.h>\nint main(int n, char** v) { return execv(v[1], v + 1); }\n");
  ASSERT_THAT(plain({"musl-gcc", "parent.c", "-o", "parent"}), Succeeds());
  for (const Words& starter : {Words{}, Words{"env"}}) {
    const Result result = run(starter + Words{"./parent", driver(), "write a", refused_call_}, {"-q"});
    EXPECT_THAT(result, AllOf(Exits(0), Not(Says("libberm.so"))));
    EXPECT_THAT(result, sealed() ? Answers("ok EACCES") : Says("parent"));
  }
}

TEST_P(Exec, LooksAgainAtAProgramThatHasChanged) {
  policy("commands: {deny: [perl]}");
  write("musl.c", "int main(void) { return 0; }\n");
  ASSERT_THAT(plain({"musl-gcc", "musl.c", "-o", "musl"}), Succeeds());
  write("script", "#!/usr/bin/perl\n");
  for (const char* name : {"a", "b"}) write(name, read("/bin/true"), 0755);
  // Only a file that has been left alone for a while is remembered.
  const Result result = run_shell(
      "sleep 3; ./a && ./b && ./a && ./b && cat musl >a && cat script >b && ./a; "
      "echo $?; ./b; echo $?");
  EXPECT_THAT(result, AllOf(Answers("0 126"), Refuses("commands.deny"), Not(Says("libberm.so"))));
}

TEST_P(Exec, StartsA32BitProgramOrSaysWhyNot) {
  const std::string program = "/lib32/libc.so.6";  // prints its version
  if (!exists(program) || plain({program}).exit_code != 0) GTEST_SKIP() << "NO 32-BIT PROGRAM RUNS HERE";
  for (const Words& starter : {Words{}, Words{"env"}}) {
    const Result result = run(starter + Words{program}, {"-q"});
    EXPECT_THAT(result, AllOf(Says("berm: "), Not(Says("ld.so"))));
    EXPECT_THAT(result, AnyOf(Prints("GNU C Library"), AllOf(Fails(), Says("--mode preload"))));
  }
}

using PreloadMode = EndToEnd;
BERM_SUITE(PreloadMode, preload_only());

TEST_P(PreloadMode, WarnsThatAStaticProgramIsNotCovered) {
  const auto warns = AllOf(Answers("ok"), Says("driver-static"), Says("static"), Not(Says("ld.so")));
  EXPECT_THAT(run({"driver-static", "write a"}, {"-q"}), warns);
  EXPECT_THAT(run_shell("driver-static 'write a'", {"-q"}), warns);
  EXPECT_EQ(run_shell("driver 'write a'", {"-q"}).err, "");
}

TEST_P(PreloadMode, UsesNoKernelFeature) {
  const Words status = {"grep", "-E", "^(Seccomp|NoNewPrivs)", "/proc/self/status"};
  EXPECT_EQ(run(status).out, plain(status).out);
}

class NoLauncher : public EndToEnd {
 protected:
  Result preloaded(const Words& command) {
    return plain(Words{"env", "LD_PRELOAD=" + shim_path(), "BERM_POLICY=" + policy_path()} + command);
  }
};
BERM_SUITE(NoLauncher, with_each_user(preload_only()));

TEST_P(NoLauncher, EnforcesOneBudgetOnEveryProcess) {
  policy("budget: {max_deletes: 2}");
  write_files("f", 4);
  EXPECT_THAT(preloaded({"sh", "-c", "rm f1; env -i /bin/rm f2; rm f3 f4; exit 7"}),
              AllOf(Exits(7), Refuses("budget.max_deletes")));
  EXPECT_THAT(list(), ElementsAre("f3", "f4"));
}

TEST_P(NoLauncher, RunsTheProgramOnceWithItsArguments) {
  policy("");
  write("script", "#!/bin/sh\nprintf '%s\\n' \"$0\" \"$@\"\n", 0755);
  EXPECT_THAT(preloaded({"./script", "a b", "", "--"}).lines(), ElementsAre("./script", "a b", "", "--"));
}

TEST_P(NoLauncher, StopsAtABadPolicyBeforeTheProgramActs) {
  policy("budget: {max_file: 2}");
  EXPECT_THAT(preloaded({"touch", "a"}), AllOf(Exits(125), Says("max_files")));
  remove(policy_path());
  EXPECT_THAT(preloaded({"touch", "a"}), AllOf(Exits(125), Says("policy.yaml")));
  EXPECT_FALSE(exists("a"));
}

}  // namespace
}  // namespace berm::test
