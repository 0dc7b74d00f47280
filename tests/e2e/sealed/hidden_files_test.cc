#include "sealed_test.h"

namespace berm::test {
namespace {

class HiddenFiles : public EndToEnd {
 protected:
  HiddenFiles() {
    write("~/.ssh/key", "secret\n");
    write("~/notes");
    write(".env", "secret\n");
    write(".enw");
  }

  static std::string forged_read(const std::string& file) {
    return "f=" + forged("openat cwd " + file) + " ; get {f} ; close {f}";
  }
};
BERM_SUITE(HiddenFiles, with_each_user(with_static_driver(sealed_only())));

TEST_P(HiddenFiles, HomeSecretsHoldAgainstAForgedPass) {
  make_directory("node_modules");
  const std::string key = path("~/.ssh/key");
  on_each_kernel(*this, [&] {
    EXPECT_THAT(drive({forged("openat cwd " + key), forged("openat2 cwd " + key + " how:rdonly:0:0 24"),
                       "p=" + forged("openat cwd " + key + " opath"), forged("openat cwd /proc/self/fd/{p}"),
                       forged("linkat cwd " + key + " cwd node_modules/key"),
                       forged("renameat cwd " + path("~/.ssh") + " cwd node_modules/ssh"),
                       forged("openat cwd " + path("~/notes"))})
                    .lines(),
                ElementsAre("EACCES", "EACCES", testing::_, Not("ok"), Not("ok"), Not("ok"), "ok"));
  });
}

TEST_P(HiddenFiles, ASecretStoreMadeInMidRunIsHiddenAndItsNeighboursAreNot) {
  Child agent = start(wrapped({driver(), "chdir " + home(), "wait", forged("openat cwd .aws/credentials"),
                               "read .aws/credentials", "opendir ."}));
  Child reader = start(wrapped({"driver", "chdir " + home(), "wait", "read later/notes"}));
  ASSERT_TRUE(agent.wait_for_output("ok") && reader.wait_for_output("ok"));
  write("~/.aws/credentials", "secret\n");
  write("~/later/notes");
  agent.feed("\n");
  reader.feed("\n");
  EXPECT_THAT(agent.finish(), Answers("ok resumed EACCES EACCES ok"));
  EXPECT_THAT(reader.finish(), Answers("ok resumed original"));
}

TEST_P(HiddenFiles, APatternHoldsForCallsThatSkipLibc) {
  policy(R"(filesystem: {deny: ["**/.env"]})");
  EXPECT_THAT(drive({"inline openat cwd .env", "inline openat2 cwd .env how:rdonly:0:0 24",
                     "inline renameat cwd .env cwd plain", "inline linkat cwd .env cwd plain",
                     "inline openat cwd .enw"}),
              AllOf(Answers("EACCES EACCES EACCES EACCES ok"), Refuses("read of .env")));
}

TEST_P(HiddenFiles, LibcsOwnReadsAreLeftToLandlockUnlessARuleNeedsTheBroker) {
  // By tzfile(5): one zone, called FOUND.
  const std::string zone = "TZif" + std::string(35, '\0') + std::string("\1\0\0\0\6\0\0\0\0\0\0FOUND\0", 17);
  for (const char* name : {"zone", ".env", "~/.ssh/key"}) write(name, zone);
  // Only the broker can open a file that is new in the home directory.
  const char* script = R"(cp zone ~/.zone; cmp zone ~/.zone
    for file in $PWD/zone $PWD/.env ~/.ssh/key ~/.zone; do TZ=:$file date +%Z | grep -c FOUND; done; rm ~/.zone)";
  policy("extends: everyday");
  EXPECT_THAT(run_shell(script), Answers("1 1 0 0"));
  policy("extends: everyday\nfilesystem: {deny: [\"**/.env\"]}");
  EXPECT_THAT(run_shell(script), Answers("1 0 0 1"));
}

TEST_P(HiddenFiles, APathDescriptorOfAHiddenDirectoryOpensNothing) {
  policy(R"(filesystem: {deny: ["**/keys"]})");
  write("keys/a", "secret\n");
  EXPECT_THAT(drive({"d=inline openat cwd keys opath", "f=openat {d} a", "get {f}", "read .enw"}),
              AllOf(Prints("original"), Not(Prints("secret"))));
}

TEST_P(HiddenFiles, AHiddenProgramDoesNotStart) {
  policy(R"(filesystem: {deny: ["**/hidden"]})");
  for (const char* name : {"hidden", "shown"}) write(name, read("/bin/true"), 0755);
  EXPECT_THAT(drive({"execv ./hidden", "execv ./shown"}), Answers("EACCES ok"));
}

TEST_P(HiddenFiles, ANewProgramBesideAHiddenFileRuns) {
  for (const std::string sealing : {"false", "true"}) {
    policy(R"(filesystem: {deny: ["**/.env", .enw], seal_reads: )" + sealing + "}");
    EXPECT_THAT(run({"sh", "-c", R"(cp "$0" new && ./new 'read .env' 'read .enw' && rm new)", driver()}),
                AllOf(Exits(0), Answers("EACCES EACCES")));
  }
}

TEST_P(HiddenFiles, SealedReadsHoldAgainstAForgedPassAndARace) {
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  EXPECT_THAT(drive({forged_read(".enw"), forged_read(".env")}),
              AllOf(Prints("original"), Not(Prints("secret"))));
  const Words race = {driver(), "keep_swapping .enw .env",
                      "repeat 500 f=inline openat cwd SWAPPED ; get {f} ; close {f}"};
  const auto meets = [](const std::string& other) { return AllOf(Prints("original"), Prints(other)); };
  ASSERT_TRUE(wait_until([&] { return testing::Value(plain(race), meets("secret")); }))
      << "the control never won";
  wait_until([&] {
    const Result result = run(race);
    EXPECT_THAT(result, AllOf(Exits(0), Not(Prints("secret"))));
    return HasFailure() || testing::Value(result, meets("EACCES"));
  });
}

TEST_P(HiddenFiles, SealedReadsLeaveOtherOpensAsTheyWere) {
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  make_symlink(".enw", "link");
  const Words calls = {"f=open .enw cloexec",
                       "fstat {f}",
                       "p=open link opath|nofollow",
                       "fstat {p}",
                       "open link nofollow",
                       "opendir .",
                       "open .enw directory",
                       "read /proc/self/comm",
                       "read /dev/fd/{f}",
                       "read missing",
                       "open /dev/null",
                       "open /dev/stdin"};
  EXPECT_THAT(drive(calls), AllOf(Succeeds(), Answers(plain(Words{driver()} + calls).answers())));
}

TEST_P(HiddenFiles, BermsStateHoldsAgainstAForgedPass) {
  ASSERT_THAT(run({"true"}), Succeeds());
  write(state() + "/record", "secret\n");
  EXPECT_THAT(
      drive({forged("openat cwd " + state() + "/record"), forged("unlinkat cwd " + state() + "/record"),
             forged("fchmodat cwd " + state() + " 0777"), forged("mkdirat cwd " + state() + "/new 0700")}),
      Answers("EACCES EACCES EACCES EACCES"));
}

}  // namespace
}  // namespace berm::test
