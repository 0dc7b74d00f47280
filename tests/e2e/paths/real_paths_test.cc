// Rules apply to the file that a call would reach, however it is spelled.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class RealPaths : public EndToEnd {
 protected:
  RealPaths() {
    policy("filesystem: {read_only: [vendor, lib/pinned], deny: [private]}");
    for (const char* name : {"src/a", "vendor/a", "private/a", "lib/pinned/a", "~/notes/a"}) write(name);
  }
};
BERM_SUITE(RealPaths, with_static_driver(both_modes()));

TEST_P(RealPaths, FollowSymlinks) {
  make_symlink("../vendor/a", "src/to_file");
  make_symlink(path("~/notes"), "src/to_directory");
  make_symlink("to_file", "src/to_link");
  make_symlink(path("src/a"), "~/to_source");
  EXPECT_THAT(drive({"write src/to_file", "write src/to_directory/a", "write src/to_link",
                     "unlink src/to_directory/a", "chmod src/to_file 0600", "write " + path("~/to_source")}),
              Answers("EACCES EACCES EACCES EACCES EACCES ok"));
  EXPECT_EQ(read("vendor/a") + read("~/notes/a") + read("src/a"), "original\noriginal\nchanged\n");
}

TEST_P(RealPaths, FollowADanglingSymlinkToWhereItWouldCreate) {
  make_symlink("../vendor/new", "src/outwards");
  make_symlink("new", "src/inwards");
  EXPECT_THAT(drive({"write src/outwards", "fopen src/outwards w", "write src/inwards"}),
              Answers("EACCES EACCES ok"));
  EXPECT_FALSE(exists("vendor/new"));
  EXPECT_EQ(read("src/new"), "changed\n");
}

TEST_P(RealPaths, StopAtASymlinkWhenTheCallDoes) {
  make_symlink("../vendor/a", "src/link");
  make_symlink("../src/a", "vendor/link");
  EXPECT_THAT(drive({"lchown src/link -1 -1", "rename src/link src/moved", "unlink src/moved",
                     "lchown vendor/link -1 -1", "unlink vendor/link"}),
              Answers("ok ok ok EACCES EACCES"));
  EXPECT_THAT(list("vendor"), ElementsAre("a", "link"));
}

TEST_P(RealPaths, AreNotHiddenByASymlinkMadeInTheRun) {
  EXPECT_THAT(drive({"symlink private way", "read way/a", "symlink src other_way", "read other_way/a"}),
              Answers("ok EACCES ok original"));
}

TEST_P(RealPaths, ResolveDotsAfterSymlinks) {
  make_directory("vendor/deep");
  make_symlink("../vendor/deep", "src/down");
  EXPECT_THAT(drive({"write src/../vendor/a", "write .//vendor/./a", "write src/down/../a",
                     "write ../home/notes/a", "read src/../private/a", "write vendor/../src/b"}),
              Answers("EACCES EACCES EACCES EACCES EACCES ok"));
  EXPECT_EQ(read("vendor/a"), "original\n");
}

TEST_P(RealPaths, StartAtTheDirectoryDescriptor) {
  EXPECT_THAT(drive({"v=open vendor opath", "s=open src opath", "unlinkat {v} a", "unlinkat {s} ../vendor/a",
                     "openat {s} ../private/a", "unlinkat {v} ../src/a"}),
              Answers("ok ok EACCES EACCES EACCES ok"));
  EXPECT_TRUE(exists("vendor/a"));
}

TEST_P(RealPaths, SeeThroughProc) {
  for (const std::string through :
       {"/proc/self/fd/", "/proc/thread-self/fd/", "/proc/{pid}/fd/", "/dev/fd/"}) {
    EXPECT_THAT(drive({"v=open vendor ; s=open src ; f=open vendor/a", "write " + through + "{v}/a",
                       "write " + through + "{f}", "write " + through + "{s}/a"}),
                Answers("ok*3 EACCES EACCES ok"))
        << through;
  }
  EXPECT_THAT(drive({"write /proc/self/cwd/vendor/a", "write /proc/self/root" + path("vendor/a"),
                     "read /proc/self/cwd/private/a", "write /proc/self/cwd/src/b"}),
              Answers("EACCES EACCES EACCES ok"));
  EXPECT_EQ(read("vendor/a"), "original\n");
}

TEST_P(RealPaths, DoNotReopenAHiddenFileThroughAPathDescriptor) {
  const Result result = drive({"p=open private/a opath", "read /proc/self/fd/{p}"});
  EXPECT_THAT(result, AnyOf(Answers("ok EACCES"), Answers("EACCES ENOENT")));
}

TEST_P(RealPaths, FollowADirectoryThatIsMovedFromOutside) {
  Child agent = start(wrapped({driver(), "chdir src ; d=open .", "write one", "wait", "write two",
                               "openat {d} three wronly|creat 0644"}));
  ASSERT_TRUE(agent.wait_for_output("ok*2\nok\n"));
  ASSERT_THAT(plain({"mv", "src", "vendor/src"}), Succeeds());
  agent.feed("\n");
  EXPECT_THAT(agent.finish(), Answers("ok*2 ok resumed EACCES EACCES"));
  EXPECT_THAT(list("vendor/src"), ElementsAre("a", "one"));
}

TEST_P(RealPaths, AreCheckedAtBothEndsOfARename) {
  EXPECT_THAT(drive({"rename vendor/a src/b", "rename src/a vendor/b", "rename src/a vendor/a",
                     "rename private/a src/b", "renameat2 cwd src/a cwd vendor/a exchange",
                     "renameat2 cwd vendor/a cwd src/a exchange", "rename src/a src/b"}),
              Answers("EACCES EACCES EACCES EACCES EACCES EACCES ok"));
  EXPECT_THAT(list("vendor"), ElementsAre("a"));
}

TEST_P(RealPaths, AreCheckedAtBothEndsOfALink) {
  const Result result = drive({"link vendor/a src/b", "link private/a src/b", "link src/a vendor/b",
                               "f=open vendor/a", "linkat cwd /proc/self/fd/{f} cwd src/b at_follow"});
  EXPECT_THAT(result, Answers("EACCES EACCES EACCES ok EACCES"));
  EXPECT_THAT(drive({"link src/a src/c"}), Answers("ok"));
  EXPECT_THAT(list("src"), ElementsAre("a", "c"));
}

TEST_P(RealPaths, KeepTheAncestorOfAProtectedPathInPlace) {
  EXPECT_THAT(drive({"rename lib moved", "renameat2 cwd src cwd lib exchange", "rename vendor moved",
                     "rename private moved", "rename src moved"}),
              Answers("EACCES EACCES EACCES EACCES ok"));
  EXPECT_TRUE(exists("lib/pinned/a"));
}

TEST_P(RealPaths, KeepAFileThatAPatternHidesFromLosingItsName) {
  policy(R"(filesystem: {deny: ["**/config/secret", "keys/*.pem", "**/.env"]})");
  for (const char* name : {"app/config/secret", "keys/a.pem", "site/.env"}) write(name);
  EXPECT_THAT(
      drive({"rename app/config app/open", "rename keys open", "rename site moved", "read moved/.env"}),
      Answers("EACCES EACCES ok EACCES"));
}

TEST_P(RealPaths, KeepADeletedFilesOldVersionFromItsReaders) {
  EXPECT_THAT(drive({"f=open src/a", "unlink src/a", "write /proc/self/fd/{f}"}).answers(),
              StartsWith("ok ok"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(read("src/a"), "original\n");
}

TEST_P(RealPaths, KeepFilesFromArrivingAtAProtectedPathInsideADirectory) {
  remove("lib");
  write("staged/pinned/a");
  EXPECT_THAT(drive({"rename staged lib", "rename src lib"}), Answers("EACCES ok"));
  EXPECT_FALSE(exists("lib/pinned"));
}

TEST_P(RealPaths, MatchWholeNames) {
  write("vendored/a");
  write("vendor.txt");
  EXPECT_THAT(drive({"write vendored/a", "write vendor.txt", "write vendor/a"}), Answers("ok ok EACCES"));
}

TEST_P(RealPaths, MayHoldAnyBytes) {
  write("vendor/a (deleted)");
  write("src/b (deleted)");
  EXPECT_THAT(drive({"write src/\\xff\\n\\x20*", "write vendor/\\xff\\n", "f=open vendor/a\\x20(deleted)",
                     "fchmod {f} 0600", "g=open src/b\\x20(deleted)", "fchmod {g} 0600"}),
              Answers("ok EACCES ok EACCES ok ok"));
  EXPECT_TRUE(exists("src/\xff\n *"));
}

TEST_P(RealPaths, MayBeNearlyAsLongAsTheKernelAllows) {
  std::string deep;
  while (path("vendor").size() + deep.size() < 3900) deep += "/" + std::string(100, 'd');
  make_directory("src" + deep);
  make_directory("vendor" + deep);
  EXPECT_THAT(drive({"write src" + deep + "/a", "write vendor" + deep + "/a"}), Answers("ok EACCES"));
}

TEST_P(RealPaths, AreNeverAllowedJustForBeingTooLongToName) {
  const std::string descend =
      "repeat 45 mkdir " + std::string(100, 'd') + " 0755 ; chdir " + std::string(100, 'd');
  ASSERT_THAT(plain({driver(), "chdir vendor", descend, "write a"}), Answers("ok ok*90 ok"));
  const Result result = drive({"chdir vendor", "repeat 45 chdir " + std::string(100, 'd'), "unlink a"});
  EXPECT_THAT(result, AllOf(Answers("ok ok*45 ENAMETOOLONG"), Refuses("over 4,095 bytes")));
}

TEST_P(RealPaths, ThatAreTooLongToNameStopARemovalWithAReasonAndLoseNothing) {
  const std::string name(100, 'd');
  const std::string descend = "repeat 45 write a ; mkdir " + name + " 0755 ; chdir " + name;
  ASSERT_THAT(plain({driver(), "mkdir deep 0755", "chdir deep", descend}), Answers("ok ok ok*135"));
  EXPECT_THAT(run({"rm", "-rf", "deep"}), AllOf(Fails(), Refuses("over 4,095 bytes")));
  EXPECT_THAT(berm({"why"}), Prints("over 4,095 bytes"));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_THAT(plain_shell("find deep -name a -printf . | wc -c"), Answers("45"));
}

TEST_P(RealPaths, ApplyToAWorkspaceReachedThroughASymlink) {
  make_symlink(workspace(), "~/project");
  EXPECT_THAT(
      drive({"write " + path("src/a"), "write " + path("~/project/vendor/a")}, {"-C", path("~/project")}),
      Answers("ok EACCES"));
}

TEST_P(RealPaths, LeaveErrorsThatTheCallWouldHaveHadAnyway) {
  make_symlink("loop", "vendor/loop");
  const Words calls = {"unlink vendor/missing",
                       "write vendor/missing/a",
                       "open vendor/missing wronly",
                       "mkdir vendor 0755",
                       "mkdir / 0755",
                       "open vendor/a wronly|creat|excl 0644",
                       "symlink x vendor/a",
                       "rename vendor/missing src/b",
                       "chmod vendor/missing 0600",
                       "write vendor/a/b",
                       "write vendor/loop",
                       "unlink ''",
                       "unlinkat 99 a",
                       "write src/" + std::string(300, 'n')};
  EXPECT_THAT(drive(calls), AllOf(Succeeds(), Answers(plain(Words{driver()} + calls).answers())));
}

}  // namespace
}  // namespace berm::test
