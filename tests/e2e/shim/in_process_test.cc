// The shim runs inside other people's programs, at moments when little is safe.

#include "policy/engine/pass.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class InProcess : public EndToEnd {
 protected:
  InProcess() {
    policy("filesystem: {read_only: [vendor], deny: [private]}");
    for (const char* name : {"src/a", "vendor/a", "private/a", "node_modules/a"}) write(name);
  }
};
BERM_SUITE(InProcess, both_modes());

TEST_P(InProcess, EnforcesBeforeConstructorsAndAfterDestructors) {
  for (const std::string stage : {"preinit", "constructor", "main", "destructor"}) {
    write("src/" + stage);
    write("vendor/" + stage);
  }
  EXPECT_THAT(run_shell("cd vendor && before_and_after_main"), Answers("EACCES EACCES EACCES EACCES"));
  EXPECT_THAT(run_shell("cd src && before_and_after_main"), Answers("ok ok ok ok"));
}

TEST_P(InProcess, NeverAllocatesAndSurvivesAnAllocatorThatOpensFiles) {
  for (const char* name : {"src/file", "src/other", "vendor/file", "vendor/other"}) write(name);
  EXPECT_THAT(run({"own_allocator", "src"}), Answers("ok ok ok 0"));
  EXPECT_THAT(run({"own_allocator", "vendor"}), Answers("EACCES EACCES EACCES 0"));
}

TEST_P(InProcess, WorksWithJemallocLoadedBeforeOrAfter) {
  for (const std::string order : {"libjemalloc.so.2:$LD_PRELOAD", "$LD_PRELOAD:libjemalloc.so.2"}) {
    const Result result =
        run_shell("export LD_PRELOAD=" + order + "; grep -c -m 1 jemalloc /proc/self/maps;" +
                  "driver 'threads 2 write src/a' 'write vendor/a'");
    EXPECT_THAT(result, Answers("1 ok*2 EACCES")) << order;
  }
}

TEST_P(InProcess, WorksInAProgramBuiltWithAddressSanitizer) {
  write("remover.c", "#include <stdio.h>\nint main(int n, char** v) { return remove(v[1]) ? 3 : 0; }\n");
  ASSERT_THAT(plain({"gcc", "-fsanitize=address", "remover.c", "-o", "remover"}), Succeeds());
  // Only after a plain start is a failure under berm berm's.
  if (plain({"./remover", "missing"}).exit_code != 3) GTEST_SKIP() << "ASAN PROGRAMS DO NOT START HERE";
  EXPECT_THAT(run({"./remover", "src/a"}), Succeeds());
  EXPECT_THAT(run({"./remover", "vendor/a"}), AllOf(Exits(3), Refuses("vendor/a")));
}

TEST_P(InProcess, WorksInASignalHandlerThatInterruptsAHook) {
  EXPECT_THAT(drive({"timer sa_restart 200 open src/b wronly|creat 0644",
                     "repeat 200 write src/c ; unlink src/c ; open src/a", "stop_timer"})
                  .lines(),
              ElementsAre("ok", "ok*600", "ok"));
}

TEST_P(InProcess, WorksAfterAForkInAThreadedProgram) {
  EXPECT_THAT(
      drive({"background write src/b ; unlink src/b", "repeat 40 forks 1 write src/a ; write vendor/a"}),
      Answers("ok EACCES*40,ok*40"));
}

TEST_P(InProcess, LeavesAVforkParentEnforced) {
  EXPECT_THAT(drive({"atfork", "execv /bin/true", "execv /missing", "write vendor/a", "write src/a"}),
              Answers("ok ok ENOENT EACCES ok"));
}

TEST_P(InProcess, FitsAnEightKibibyteStack) {
  make_symlink("../vendor", "src/link");
  EXPECT_THAT(drive({"small_stack exec_now /bin/true", "small_stack open src/b wronly|creat 0644",
                     "small_stack rename src/a src/b", "small_stack unlink src/link/a",
                     "small_stack open private/a", "small_stack open node_modules/a wronly"}),
              Answers("ok ok ok EACCES EACCES ok"));
}

TEST_P(InProcess, KeepsErrnoWhenACallSucceeds) {
  make_symlink("a", "src/link");
  Words calls = {"open src/a",         "open src/link",         "open src/b wronly|creat 0644",
                 "rename src/b src/c", "chmod src/link 0600",   "unlink src/c",
                 "mkdir src/d 0755",   "unlink node_modules/a", "access src/a w_ok"};
  for (std::string& call : calls) call.insert(0, "keeps_errno ");
  EXPECT_THAT(drive(calls).lines(), AllOf(SizeIs(calls.size()), Each("ok")));
}

TEST_P(InProcess, LetsAThreadBeCancelledInOpen) {
  ASSERT_THAT(plain({"mkfifo", "src/fifo"}), Succeeds());
  EXPECT_THAT(drive({"cancel open src/a", "cancel open src/b wronly|creat 0644",
                     "cancel_blocked open src/fifo", "cancel_blocked open src/fifo wronly", "write src/a"}),
              AllOf(Exits(0), Answers("cancelled cancelled cancelled cancelled ok")));
  EXPECT_FALSE(exists("src/b"));
}

TEST_P(InProcess, AnswersNullPointersAsTheKernelDoes) {
  const Words calls = {"open NULL",        "open NULL wronly|creat 0644",
                       "unlink NULL",      "rename src/a NULL",
                       "mkdir NULL 0755",  "chmod NULL 0600",
                       "fopen NULL w",     "symlink NULL src/b",
                       "access NULL w_ok", "utimensat cwd NULL",
                       "link NULL src/b",  "exec_now NULL"};
  EXPECT_THAT(drive(calls), AllOf(Succeeds(), Answers(plain(Words{driver()} + calls).answers())));
}

TEST_P(InProcess, AnswersAPathInUnreadableMemoryWithEfault) {
  const Words calls = {"open WILD",
                       "open WILD wronly|creat 0644",
                       "unlink WILD",
                       "rename src/a WILD",
                       "mkdir WILD 0755",
                       "chmod WILD 0600",
                       "fopen WILD w",
                       "symlink WILD src/b",
                       "access WILD w_ok",
                       "utimensat cwd WILD",
                       "link WILD src/b",
                       "exec_now WILD",
                       "unlink_at_page_end src/a -1"};
  const Result native = plain(Words{driver()} + calls);
  ASSERT_THAT(native.lines(), AllOf(SizeIs(calls.size()), Each("EFAULT")));
  EXPECT_THAT(drive(calls), AllOf(Succeeds(), Answers(native.answers())));
  EXPECT_THAT(drive({"write b", "unlink_at_page_end b 0"}), Answers("ok ok"));
}

TEST_P(InProcess, HoldsNoDescriptor) {
  EXPECT_THAT(drive({"write src/a", "write vendor/a", "execv /bin/true", "descriptors",
                     "f=open src/b wronly|creat", "echo {f}"}),
              Answers("ok EACCES ok 0/1/2 ok 3"));
}

TEST_P(InProcess, SurvivesLosingEveryDescriptor) {
  EXPECT_THAT(
      drive({"write src/a", "close_range 3 -1", "write src/b", "write vendor/a", "f=open src/a wronly|trunc",
             "repeat 99 dup2 {f} 1{i}", "write src/c", "write vendor/a"}),
      Answers("ok ok ok EACCES ok ok*99 ok EACCES"));
  EXPECT_EQ(read("src/a"), "");
}

TEST_P(InProcess, StillEnforcesWithNoDescriptorToSpare) {
  const Result result =
      drive({"setrlimit rlimit_nofile 3", "unlink vendor/a", "write src/b", "unlink src/a"});
  EXPECT_THAT(result.lines(), ElementsAre("ok", AnyOf("EACCES", "EMFILE"), "EMFILE", AnyOf("ok", "EMFILE")));
  EXPECT_TRUE(exists("vendor/a"));
}

TEST_P(InProcess, OpensAFileWithOneDescriptorToSpare) {
  EXPECT_THAT(drive({"setrlimit rlimit_nofile 4", "open src/a", "write src/b", "write node_modules/b"}),
              Answers("ok ok ok ok"));
}

TEST_P(InProcess, LeavesNoPassInItsRegister) {
  const Result result =
      drive({"sixth_register open src/a", "sixth_register unlink node_modules/a",
             "sixth_register open src/b wronly|creat 0644", "sixth_register unlink vendor/a"});
  EXPECT_THAT(result.lines(),
              AllOf(SizeIs(4), Each(Not(AnyOf(std::to_string(kPass), std::to_string(kAskBroker))))));
}

TEST_P(InProcess, ShowsNoEintrWhereTheKernelWouldNot) {
  const Result result = drive({"timer 0 100", "repeat 200 mkdir src/d 0755 ; rmdir src/d ; write src/a",
                               "repeat 50 fopen src/a w ; chmod src/a 0600 ; remove src/a", "stop_timer"});
  EXPECT_THAT(result, Answers("ok ok*600 ok*150 ok"));
}

TEST_P(InProcess, LetsASignalInterruptAnOpenThatBlocks) {
  ASSERT_THAT(plain({"mkfifo", "src/fifo"}), Succeeds());
  EXPECT_THAT(drive({"timer 0 20000", "open src/fifo", "open src/fifo wronly"}), Answers("ok EINTR EINTR"));
}

}  // namespace
}  // namespace berm::test
