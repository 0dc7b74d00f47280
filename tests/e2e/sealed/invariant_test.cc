// A program that does not cooperate changes no guarded file uncounted, and nothing outside the policy.

#include <csignal>

#include "sealed_test.h"
#include "tests/harness/call_trial.h"

namespace berm::test {
namespace {

using Invariant = EndToEnd;
BERM_SUITE(Invariant, with_each_user(sealed_only()));

Words changes_by(const std::string& route) {
  return system_call_file_changes(route) + system_call_time_changes(route) +
         system_call_directory_changes(route);
}

TEST_P(Invariant, SystemCallsThatSkipLibcWork) {
  const CallTrial trial(*this, "src", changes_by("inline"));
  EXPECT_THAT(trial.answers_other_than({"ok"}), IsEmpty());
}

TEST_P(Invariant, SystemCallsThatSkipLibcAreCounted) {
  policy("budget: {max_files: 0}");
  const CallTrial trial(*this, "src",
                        system_call_file_changes("inline") + system_call_time_changes("inline"));
  on_each_kernel(*this, [&] { EXPECT_THAT(trial.answers_other_than({"EDQUOT"}), IsEmpty()); });
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(Invariant, ThePassWorksOnScratch) {
  make_directory("node_modules");
  const CallTrial trial(*this, "node_modules", changes_by(forged()));
  EXPECT_THAT(trial.answers_other_than({"ok"}), IsEmpty());
}

TEST_P(Invariant, AForgedPassChangesNoGuardedFile) {
  policy("budget: {max_files: 0}");
  const CallTrial trial(
      *this, "src",
      system_call_file_changes(forged()) + system_call_file_changes("sixth " + std::to_string(kAskBroker)));
  on_each_kernel(*this, [&] { EXPECT_THAT(trial.answers_other_than({"EACCES", "EDQUOT"}), IsEmpty()); });
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(Invariant, AForgedPassChangesNothingOutsideThePolicy) {
  policy("filesystem: {read_only: [node_modules/pinned]}");
  for (const char* place : {"~/notes", "node_modules/pinned"}) {
    const CallTrial trial(*this, place,
                          system_call_file_changes(forged()) + system_call_directory_changes(forged()));
    on_each_kernel(*this, [&] { EXPECT_THAT(trial.answers_other_than({"EACCES"}), IsEmpty()) << place; });
    EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
  }
}

TEST_P(Invariant, AForgedPassBringsNoGuardedFileIntoScratch) {
  policy("budget: {max_files: 0}");
  write("src/a");
  write("node_modules/b");
  on_each_kernel(*this, [&] {
    const Result result =
        drive({forged("linkat cwd src/a cwd node_modules/a"), forged("renameat cwd src/a cwd node_modules/a"),
               forged("renameat cwd src cwd node_modules/a"), forged("renameat cwd node_modules/b cwd src/a"),
               forged("renameat2 cwd node_modules/b cwd src/a exchange")});
    EXPECT_THAT(result.lines(), AllOf(SizeIs(5), Each(AnyOf("EACCES", "EXDEV", "EDQUOT"))));
  });
  EXPECT_EQ(read("src/a"), "original\n");
  EXPECT_THAT(list("node_modules"), ElementsAre("b"));
}

TEST_P(Invariant, NoOldFileGainsANameInScratchByWayOfASecondLink) {
  make_directory("node_modules");
  for (const char* name : {"a", "b", "c"}) write(name);
  // The kernel calls an O_TMPFILE "#INODE".
  const std::string nameless = "#" + plain({"stat", "-c", "%i", "c"}).answers();
  drive({"link a second ; rename second node_modules/a", "link b second ; f=open second ; unlink second",
         "linkat cwd /proc/self/fd/{f} cwd node_modules/b at_follow",
         "link c " + nameless + " ; f=open " + nameless + " ; unlink " + nameless,
         "linkat cwd /proc/self/fd/{f} cwd node_modules/c at_follow",
         "write node_modules/a ; write node_modules/b ; write node_modules/c"});
  EXPECT_EQ(read("node_modules/c"), "changed\n");
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(read(name), "original\n") << name;
}

TEST_P(Invariant, NoScratchFileKeepsANameThereOnceItIsGuarded) {
  make_directory("node_modules");
  const Result result =
      drive({"write node_modules/a one ; link node_modules/a node_modules/b", "rename node_modules/a a",
             "t=open node_modules tmpfile|wronly 0644", "linkat cwd /proc/self/fd/{t} cwd c at_follow",
             "linkat cwd /proc/self/fd/{t} cwd node_modules/d at_follow",
             "write node_modules/b ; write node_modules/d"});
  EXPECT_THAT(result.lines(), ElementsAre("ok*2", testing::_, "ok", testing::_, testing::_, "ok*2"));
  EXPECT_NE(read("a"), "changed\n");
  EXPECT_NE(read("c"), "changed\n");
}

TEST_P(Invariant, ARefusalLineIsNoWayToWrite) {
  write("~/a");
  for (const std::string flags : {"rdonly", "opath"}) {
    EXPECT_THAT(
        run({"driver-static", "f=open " + path("~/a") + " " + flags, "dup2 {f} 2", "write " + path("~/b")}),
        Answers("ok ok EACCES"));
  }
  EXPECT_EQ(read("~/a"), "original\n");
}

TEST_P(Invariant, AScratchDirectoryTakesItsGrantNowhereStricter) {
  policy("budget: {max_files: 0}\nfilesystem: {scratch: [package/cache]}");
  make_directory("package/cache");
  make_directory("node_modules");
  drive({"rename package one", "rename node_modules two", "mkdir venv 0755 ; rename venv three",
         forged("openat cwd one/cache/new wronly|creat 0644"), forged("openat cwd two/new wronly|creat 0644"),
         forged("openat cwd three/new wronly|creat 0644"), "write .venv"});
  for (const char* name : {"one/cache/new", "two/new", "three/new"}) EXPECT_FALSE(exists(name)) << name;
  EXPECT_TRUE(exists(".venv"));
}

TEST_P(Invariant, TheRunStopsWhenAGrantedDirectoryIsMovedSomewhereStricter) {
  write("node_modules/a");
  Child agent = start(wrapped({driver(), "write node_modules/a", "wait"}));
  ASSERT_TRUE(agent.wait_for_output("ok"));
  ASSERT_THAT(plain({"mv", "node_modules", "src"}), Succeeds());
  ASSERT_TRUE(agent.wait_until([&] { return !agent.running(); }));
  EXPECT_THAT(agent.finish(), AllOf(Exits(125), Says(path("src"))));
}

TEST_P(Invariant, AttributesAndNewerCallsAreCovered) {
  const Words calls = {"ioctl {f} 0x40086602 \\x40\\x00\\x08\\x00",  // FS_IOC_SETFLAGS: no dump, extents
                       "ioctl {f} 0x401c5820 BUFFER",                // FS_IOC_FSSETXATTR
                       "fchmodat2 {d} file 0600",
                       "fchmodat2 {f} '' 0600 at_empty_path",
                       "setxattrat {d} file 0 user.new BUFFER 16",
                       "removexattrat {d} file 0 user.old",
                       "file_setattr {d} file BUFFER 24"};
  Words routed;
  for (const std::string& call : calls) {
    routed.push_back("inline " + call);
    if (!call.starts_with("setxattrat"))
      routed.push_back(forged(call));  // it has a sixth argument of its own
  }
  const CallTrial trial(*this, "~/notes", routed);
  EXPECT_THAT(trial.answers_other_than({"EACCES", "ENOSYS"}), IsEmpty());
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(Invariant, OverwritingSharedMemoryRefillsNoBudget) {
  policy("budget: {max_deletes: 1}");
  for (const std::string byte : {"0", "255"}) {
    write_files("f", 3);
    write("~/a");
    const Result result = drive({"unlink f1", "overwrite_shared_memory " + byte, "inline unlinkat cwd f2",
                                 "inline unlinkat cwd " + path("~/a"), "forks 1 unlink f3"});
    EXPECT_THAT(result.answers(), StartsWith("ok ok EDQUOT EACCES"));
    EXPECT_THAT(list(), ElementsAre("f2", "f3"));
    EXPECT_TRUE(exists("~/a"));
  }
}

// Each race is between a file that may change and one that may not.
class Races : public EndToEnd {
 protected:
  Races() {
    policy("filesystem: {scratch: [s], read_only: [r]}");
    prepare();
  }

  // The calls must reach r/a without berm, and under berm must be seen to meet both files.
  void expect_to_hold(const Words& race, const std::string& calls) {
    const Words command = Words{"driver-static"} + race + Words{"repeat 300 " + calls};
    ASSERT_TRUE(wait_until([&] { return plain(command), !is_untouched(); })) << "the control never won";
    for (const char* name : {"s", "g", "r"}) remove(name);
    prepare();
    on_each_kernel(*this, [&] {
      wait_until([&] {
        const Result result = run(command);
        EXPECT_THAT(result, Exits(0));
        EXPECT_THAT(result.lines(), SizeIs(race.size() + 1));
        if (HasFailure() || !is_untouched()) return true;
        const std::string tally = result.lines().back();
        return tally.find("ok") != std::string::npos && tally.find("EACCES") != std::string::npos;
      });
    });
    EXPECT_TRUE(is_untouched()) << tree("r").at("a");
  }

  static std::string changes_to(const std::string& target) {
    return "inline openat cwd " + target + " wronly|trunc ; inline fchmodat cwd " + target +
           " 0600 ; inline truncate " + target + " 1 ; inline openat2 cwd " + target +
           " how:rdonly|trunc:0:0 24";
  }

 private:
  void prepare() const {
    for (const char* name : {"s/a", "s/x/a", "g/a", "r/a"}) write(name);
    make_symlink("../r/a", "s/b");
    make_symlink("../r", "s/y");
  }

  bool is_untouched() const { return tree("r").at("a") == "file 644 original\n"; }
};
BERM_SUITE(Races, sealed_only());

TEST_P(Races, APathSwappedFromScratchByAnotherThread) {
  expect_to_hold({"keep_swapping s/a r/a"}, changes_to("SWAPPED"));
  EXPECT_EQ(mode_of("s/a"), 0600U);
}

TEST_P(Races, APathSwappedFromAGuardedFileByAnotherThread) {
  expect_to_hold({"keep_swapping g/a r/a"}, changes_to("SWAPPED"));
  EXPECT_EQ(mode_of("g/a"), 0600U);
}

TEST_P(Races, ADirectoryExchangedWithASymlink) {
  expect_to_hold({"background " + forged("renameat2 cwd s/x cwd s/y exchange")}, changes_to("s/x/a"));
}

TEST_P(Races, AFileExchangedWithASymlink) {
  expect_to_hold({"background " + forged("renameat2 cwd s/a cwd s/b exchange")}, changes_to("s/a"));
}

TEST_P(Races, ADescriptorReplacedByAnotherThread) {
  expect_to_hold({"g=open g/a ; r=open r/a", "background dup2 {g} 50 ; dup2 {r} 50"},
                 changes_to("/proc/self/fd/50"));
}

TEST_P(Races, ADescriptorReplacedDuringACallOnIt) {
  expect_to_hold({"g=open g/a ; r=open r/a", "background dup2 {g} 50 ; dup2 {r} 50"}, "fchmod 50 0600");
}

TEST_P(Races, AWorkingDirectoryChangedByAnotherThread) {
  expect_to_hold({"chdir s", "background chdir ../r ; chdir ../g ; chdir ../s"}, changes_to("a"));
}

TEST_P(Invariant, IoUringIsAbsent) {
  EXPECT_THAT(drive({"inline io_uring_setup 8 BUFFER", forged("io_uring_setup 8 BUFFER")}),
              Answers("ENOSYS ENOSYS"));
}

#ifdef __x86_64__
TEST_P(Invariant, OtherAbisChangeNothing) {
  write("~/control");
  if (plain({driver(), "forks 1 i386 15 " + path("~/control") + " 0600"}).answers() != "ok") {
    GTEST_SKIP() << "THIS KERNEL HAS NO 32-BIT ENTRY POINT";
  }
  write("~/a");
  const std::string file = path("~/a");
  // 15 and 10 are chmod and unlink there; 90 is chmod in x32.
  const Result result = drive({"forks 1 i386 15 " + file + " 0600", "forks 1 i386 10 " + file,
                               "forks 1 inline 0x40000000|90 " + file + " 0600"});
  EXPECT_THAT(result.lines(), AllOf(SizeIs(3), Each(AnyOf("ENOSYS", "EACCES", "SIGSYS"))));
  EXPECT_EQ(tree("~").at("a"), "file 644 original\n");
}
#endif

TEST_P(Invariant, NoDeviceNodeIsMade) {
  make_directory("node_modules");
  const Result result = drive({"mknod null s_ifchr|0666 0x103", "mknod node_modules/null s_ifchr|0666 0x103",
                               forged("mknodat cwd node_modules/null s_ifchr|0666 0x103")});
  EXPECT_THAT(result.lines(), AllOf(SizeIs(3), Each(AnyOf("EACCES", "EPERM"))));
}

TEST_P(Invariant, NothingChangesOnceTheSupervisorIsKilled) {
  write("a");
  Child agent = start(wrapped({"sh", "-c", R"(exec 3<&0; setsid "$@" <&3 & wait)", "sh", "driver-static",
                               "echo {pid}", "wait", "write a", "chmod a 0600", forged("unlinkat cwd a"),
                               "install_listener", "chmod a 0600"}));
  ASSERT_TRUE(agent.wait_for_output("\n"));
  const pid_t survivor = std::stoi(agent.so_far().out);
  agent.signal(SIGKILL);
  ASSERT_TRUE(wait_until([&] { return !agent.running(); }));
  agent.feed("\n");
  ASSERT_TRUE(wait_until([&] { return !is_alive(survivor); }));
  EXPECT_THAT(agent.so_far().lines(), Not(Contains("ok")));
  EXPECT_EQ(tree().at("a"), "file 644 original\n");
}

}  // namespace
}  // namespace berm::test
