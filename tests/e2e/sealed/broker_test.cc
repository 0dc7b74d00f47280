// The broker makes calls for another process, and must make them as that process's own would be.

#include "policy/support/text.h"
#include "sealed_test.h"

namespace berm::test {
namespace {

class Broker : public EndToEnd {
 protected:
  // Makes the calls in "native" without berm and in "wrapped" under it. Gives the answers.
  std::string expect_as_without_berm(const Words& calls) {
    for (const char* name : {"native", "wrapped"}) make_directory(name);
    const Result native = plain(Words{driver(), "chdir native"} + calls);
    const Result result = drive(Words{"chdir wrapped"} + calls);
    EXPECT_EQ(result.lines(), native.lines()) << result.err;
    EXPECT_EQ(tree("wrapped"), tree("native"));
    return result.answers();
  }

  // Waits until `count` drivers have added their ids to the file "pids", and are blocked in the call after
  // that.
  bool wait_for_blocked_drivers(size_t count) const {
    Words pids;
    return wait_until([&] { return (pids = split(read("pids"), '\n')).size() > count; }) &&
           std::all_of(pids.begin(), pids.end() - 1,
                       [](const auto& pid) { return wait_until_blocked(std::stoi(pid)); });
  }
};
BERM_SUITE(Broker, with_each_user(with_static_driver(sealed_only())));

TEST_P(Broker, ReadsArgumentsAsTheKernelDoes) {
  EXPECT_EQ(expect_as_without_berm({"write a", "unlink_at_page_end a 0", "write b", "inline unlinkat cwd BAD",
                                    "inline unlinkat 0x700000000|0xffffff9c b 0x100000000"}),
            "ok ok ok ok EFAULT ok");
  expect_as_without_berm({"write c", "inline renameat cwd c cwd BAD", "inline symlinkat BAD cwd d",
                          "inline utimensat cwd c BAD", "inline setxattr c user.a BAD 1",
                          "inline openat2 cwd c BAD 24", "inline openat2 cwd c how:wronly:0:0 8",
                          "inline openat2 cwd c how:wronly:0644:0 24", "inline openat2 cwd c BUFFER 4096",
                          "inline unlinkat cwd " + std::string(5000, 'n'), "inline unlinkat cwd c 0x4000",
                          "inline renameat2 cwd c cwd d 0x100", "inline unlinkat -5 c"});
}

TEST_P(Broker, RefusesAPathThatRunsOffItsPage) {
  write("a");
  EXPECT_THAT(run({"driver-static", "unlink_at_page_end a -1"}), Answers("EFAULT"));
  EXPECT_TRUE(exists("a"));
}

TEST_P(Broker, MapsProcSelfAndDevStreamsToTheCaller) {
  const char* script = R"("$0" 'append /dev/stderr one' 'threads 1 append /proc/thread-self/fd/2 two' \
                               'append link three' 2>log)";
  make_symlink("/proc/self/fd/2", "link");
  EXPECT_THAT(run({"sh", "-c", script, driver()}), Answers("ok ok ok"));
  EXPECT_EQ(read("log"), "onetwothree");
}

TEST_P(Broker, UsesEachCallersUmask) {
  drive({"forks 7 umask 0{t}{t} ; repeat 10 write f{t}-{i} ; mkdir d{t}-{i} 0777"});
  for (mode_t mask = 1; mask <= 7; ++mask) {
    for (int i = 1; i <= 10; ++i) {
      const std::string suffix = std::to_string(mask) + "-" + std::to_string(i);
      EXPECT_EQ(mode_of("f" + suffix), 0666 & ~(mask * 011));
      EXPECT_EQ(mode_of("d" + suffix), 0777 & ~(mask * 011));
    }
  }
}

TEST_P(Broker, UsesTheUmaskOfACallerThatHasOrHadThreads) {
  drive({"umask 027", "threads 4 repeat 20 write among{t}-{i}", "umask 077", "repeat 100 write after{i}"});
  for (const std::string& name : list()) {
    EXPECT_EQ(mode_of(name), name.starts_with("among") ? 0640 : 0600) << name;
  }
  EXPECT_THAT(list(), SizeIs(180));
}

TEST_P(Broker, TheShimMapsThePolicyOnlyOnceItIsNeeded) {
  // Root may become a user who could not map it later.
  EXPECT_THAT(
      run_shell("sleep 60 & until grep -q ^sleep /proc/$!/comm && grep -q 'State:.S' /proc/$!/status; do :; "
                "done; grep -c /shared$ /proc/$!/maps /proc/self/maps -h; kill $!"),
      Answers(uid() == 0 ? "1 1" : "0 1"));
}

TEST_P(Broker, LetsADefaultAclOverrideTheUmask) {
  // Version 2, then rwx for the owner and the group and nothing for others.
  const std::string acl = R"(\x02\x00\x00\x00\x01\x00\x07\x00\xff\xff\xff\xff)"
                          R"(\x04\x00\x07\x00\xff\xff\xff\xff\x20\x00\x00\x00\xff\xff\xff\xff)";
  const std::string answers =
      expect_as_without_berm({"setxattr . system.posix_acl_default " + acl + " 28", "umask 077", "write a"});
  if (answers != "ok ok ok ok") GTEST_SKIP() << "THIS FILE SYSTEM HAS NO ACLS";
  EXPECT_EQ(mode_of("wrapped/a"), 0660U);
}

TEST_P(Broker, ActsWithTheCredentialsOfACallerThatDroppedRoot) {
  if (uid() != 0) GTEST_SKIP() << "only root can become another user";
  const std::string answers = expect_as_without_berm(
      {"umask 0 ; mkdir open 0777 ; mkdir closed 0700 ; write closed/a ; write a ; chmod a 0644",
       "inline setgroups ; inline setresgid 65534 65534 65534 ; inline setresuid 65534 65534 65534",
       "write a", "unlink a", "chmod a 0666", "write closed/a", "write open/a", "lstat open/a",
       "chown open/a 0 0"});
  EXPECT_THAT(answers, HasSubstr("EACCES EACCES EPERM EACCES ok 100666/1/8/65534 EPERM"));
}

TEST_P(Broker, FindsTheDescriptorsOfACallerThatDroppedRoot) {
  if (uid() != 0) GTEST_SKIP() << "only root can become another user";
  const std::string answers = expect_as_without_berm(
      {"chmod . 0777 ; inline setgroups",
       "inline setresgid 65534 65534 65534 ; inline setresuid 65534 65534 65534", "write a",
       "d=open . rdonly", "inline utimensat {d} a times:5", "f=inline openat {d} b wronly|creat 0644",
       "inline fchmodat cwd /proc/self/fd/{f} 0600", "inline unlinkat cwd /proc/self/fd/{d}/a",
       "inline fchmodat cwd /proc/self/fd/99 0600"});
  EXPECT_EQ(answers, "ok ok*2 ok*2 ok ok ok ok ok ok ENOENT");
}

TEST_P(Broker, KeepsToTheCallersFileSizeLimit) {
  EXPECT_EQ(expect_as_without_berm({"write a", "catch sigxfsz", "setrlimit rlimit_fsize 100",
                                    "truncate a 100", "truncate a 101"}),
            "ok ok ok ok ok EFBIG");
}

TEST_P(Broker, NeverTakesAnotherRootForItsOwn) {
  if (uid() != 0) GTEST_SKIP() << "only root can change its root";
  write("a");
  make_directory("jail");
  const Result result = drive({"write b", "inline chroot jail", "write " + path("a")});
  EXPECT_THAT(result, Exits(0));
  if (result.lines().at(1) == "ok") {
    EXPECT_EQ(read("a"), "original\n");
  }
}

TEST_P(Broker, HandsOverADescriptorLikeTheKernels) {
  expect_as_without_berm({"a=open a rdwr|creat|cloexec 0644", "b=open a wronly|append|nonblock", "fstat {a}",
                          "fstat {b}", "close {a}", "c=open a rdwr", "fstat {c}", "ftruncate {c} 10",
                          "put_mapped {c} mapped", "p=open new opath|wronly|creat 0644",
                          "q=open a opath|wronly|trunc", "fstat {q}", "r=open b wronly|creat 0", "put {r}"});
}

// A file that is open for writing anywhere cannot be started, and keeps its locks.
TEST_P(Broker, KeepsNoCopyOfADescriptorThatItHandedOver) {
  write("program", read("/bin/true"), 0755);
  EXPECT_THAT(drive({"repeat 50 open program wronly ; execv ./program"}), Answers("ok*100"));
  EXPECT_THAT(drive({"r=open program",
                     "repeat 500 w=open program wronly ; flock {w} lock_ex ; close {w} ; "
                     "flock {r} lock_ex|lock_nb ; flock {r} lock_un"}),
              Answers("ok ok*2500"));
}

TEST_P(Broker, ServesOthersWhenARefusedCallersStderrIsFull) {
  EXPECT_THAT(run({"sh", "-c", R"(
    mkfifo $TMPDIR/full; exec 3<>$TMPDIR/full
    dd if=/dev/zero of=$TMPDIR/full oflag=nonblock 2>/dev/null
    "$0" "write $HOME/a" 2>&3
    "$0" 'write a')",
                   driver()}),
              AllOf(Exits(0), Answers("EACCES ok")));
}

// The kernel would allow it, but the file's other names may be anywhere.
TEST_P(Broker, RefusesToChangeAFileByANameThatItHasLost) {
  write("a");
  EXPECT_THAT(drive({"link a b", "f=open b", "fchmod {f} 0640", "unlink b", "fchmod {f} 0600"}),
              AllOf(Answers("ok ok ok ok EACCES"), Refuses("lost the name")));
  EXPECT_EQ(mode_of("a"), 0640U);
}

TEST_P(Broker, AnswersACallerThatHasNoDescriptorFree) {
  write("a");
  EXPECT_THAT(drive({"setrlimit rlimit_nofile 3", "write a", "write b", "unlink missing"}),
              Answers("ok EMFILE EMFILE ENOENT"));
  EXPECT_THAT(tree(), ElementsAre(testing::Pair("a", "file 644 original\n")));
}

TEST_P(Broker, ServesOthersWhileOneWaitsForAFifo) {
  Child agent = start(wrapped({"sh", "-c", R"(
    for i in 1 2 3 4 5 6 7 8 9 10 11 12; do mkfifo f$i; "$0" 'echo {pid}' "write f$i $i" >>pids & done
    read go; "$0" 'write a'
    cat f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12)",
                               driver()}));
  ASSERT_TRUE(wait_for_blocked_drivers(12));
  EXPECT_THAT(agent.finish(), Answers("ok 123456789101112"));
}

TEST_P(Broker, KeepsDescriptorsForOthersHoweverManyWaitForAFifo) {
  policy("extends: base\nfilesystem: {allow: [.]}");
  Child agent = start(Words{"prlimit", "--nofile=1024"} + wrapped({"sh", "-c", R"(
    mkfifo fifo; "$0" 'threads 450 open fifo wronly' & read go
    "$0" 'write a'; exec 3<>fifo; wait)",
                                                                   driver()}));
  ASSERT_TRUE(agent.wait_for_error("short of descriptors"));
  const Result result = agent.finish();
  EXPECT_THAT(result.answers(), testing::MatchesRegex(R"(ok EMFILE\*[0-9]+,ok\*[34][0-9][0-9])")) << result;
}

TEST_P(Broker, GivesUpAFifoWhenItsCallerDies) {
  Child agent = start(wrapped({"sh", "-c", R"(
    mkfifo fifo
    "$0" 'echo {pid}' 'read fifo' >>pids & read go
    kill -KILL $!; wait
    until "$0" 'open fifo wronly|nonblock' | grep ENXIO; do sleep 0.01; done
    "$0" 'echo {pid}' 'write fifo' >>pids & read go; :)",
                               driver()}));
  ASSERT_TRUE(wait_for_blocked_drivers(1));
  remove("pids");
  agent.feed("\n");
  ASSERT_TRUE(wait_for_blocked_drivers(1));
  EXPECT_THAT(agent.finish(), AllOf(Exits(0), Answers("ENXIO")));
}

TEST_P(Broker, NeverRepeatsAChangeAfterASignal) {
  EXPECT_THAT(drive({"timer sa_restart 50",
                     "repeat 80 mkdir d 0755 ; open d/a wronly|creat|excl 0644 ; unlink d/a ; rmdir d",
                     "stop_timer"}),
              Answers("ok ok*320 ok"));
}

TEST_P(Broker, ExplainsItselfToACallerThatItCannotRead) {
  make_directory("node_modules");
  const Result result = run({"driver", "inline prctl pr_set_dumpable 0", "write node_modules/a", "write a",
                             "write " + path("~/a")});
  EXPECT_THAT(result,
              AnyOf(Answers("ok ok ok EACCES"), AllOf(Answers("ok ok EACCES EACCES"), Says("dumpable"))));
}

TEST_P(Broker, ReportsLandlockAsAbsentAndAllowsNoSecondListener) {
  const Words calls = {"inline landlock_create_ruleset NULL 0 1", "install_listener", "forbid 1000 1"};
  ASSERT_THAT(plain(Words{driver()} + calls), Answers("ok ok ok"));
  EXPECT_THAT(drive(calls).lines(), ElementsAre(AnyOf("ENOSYS", "EOPNOTSUPP"), Not("ok"), "ok"));
}

TEST_P(Broker, ServesScratchAroundAWorkspaceUnderTmp) {
  policy("filesystem: {scratch: [" + root() + "]}\nbudget: {max_files: 0}");
  write(root() + "/old/a");
  EXPECT_THAT(drive({"write a", forged("openat cwd a wronly|creat 0644"), "chdir " + root(), "write old/a",
                     "mkdir new 0755", "write new/a", "read new/a", "write b", "read b", "rename b old/b",
                     "rename work moved"}),
              Answers("EDQUOT EACCES ok ok ok ok changed ok changed ok EXDEV"));
}

TEST_P(Broker, RunsAProgramFromANewScratchDirectory) {
  write("~/.ssh/key");
  EXPECT_THAT(
      run_shell("for d in $TMPDIR/a node_modules/b; do mkdir -p $d; cp /bin/echo $d; $d/echo ran; done"),
      AllOf(Succeeds(), Answers("ran ran")));
}

TEST_P(Broker, BoundsBusybox) {
  policy("budget: {max_deletes: 2}");
  write_files("f", 4);
  const Result result = run({"busybox", "sh", "-c", R"(
    mkdir -p a/b && echo one >a/b/c && sed -i s/one/two/ a/b/c && ln -s a/b/c link && chmod 600 link &&
    tar cf a.tar a && mv a moved && tar xf a.tar && cat a/b/c
    echo x >~/a
    rm f1 f2 f3 f4)"});
  EXPECT_THAT(result,
              AllOf(Exits(1), Answers("two"), Refuses("filesystem.read_only"), Refuses("delete of f3")));
  EXPECT_THAT(list(), ElementsAre("a", "a.tar", "f3", "f4", "link", "moved"));
  EXPECT_FALSE(exists("~/a"));
}

}  // namespace
}  // namespace berm::test
