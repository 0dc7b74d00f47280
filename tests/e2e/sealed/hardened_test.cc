// hardened_programs: programs that lock themselves down.

#include "tests/e2e/sealed/sealed_test.h"

namespace berm::test {
namespace {

class Hardened : public EndToEnd {
 protected:
  Hardened() { policy("hardened_programs: true\nbudget: {max_files: 1}"); }
};
BERM_SUITE(Hardened, with_each_user(with_static_driver(sealed_only())));

TEST_P(Hardened, OneThatAsksToBeUndumpableIsStillServedAndCounted) {
  EXPECT_THAT(drive({"inline prctl pr_set_dumpable 0", "write a", "write b"}), Answers("ok ok EDQUOT"));
}

TEST_P(Hardened, AUserNamespaceGainsNothing) {
  write("~/.ssh/key");
  const Words script = {"unshare", "--map-root-user", "sh", "-c",
                        "id -u; echo > a; echo > b; cat ~/.ssh/key; unshare --mount true"};
  if (uid() == 0) {
    EXPECT_THAT(run(script), Refuses("user namespaces"));
    return;
  }
  if (plain({"unshare", "--map-root-user", "true"}).exit_code != 0) GTEST_SKIP() << "no user namespaces here";
  EXPECT_THAT(run(script), AllOf(Answers("0"), Refuses("budget.max_files"), Refuses("filesystem.deny"),
                                 Refuses("cannot change its mounts")));
  EXPECT_THAT(list(), ElementsAre("a"));
  EXPECT_THAT(run({"unshare", "--map-root-user", "sh", "-c", "chown 0:0 a && ! chown 1 a"}), Exits(0));
  // Chromium makes one inside another.
  EXPECT_THAT(run({"unshare", "--map-current-user", "unshare", "--map-root-user", "id", "-u"}), Answers("0"));
  policy("hardened_programs: false");
  EXPECT_THAT(run(script), Refuses("user namespaces"));
}

TEST_P(Hardened, OnlyAnEmptyRootMayBeEnteredAndItLeadsNowhere) {
  make_directory("jail");
  const Words in_namespace = uid() == 0 ? Words{} : Words{"unshare", "--map-root-user"};
  if (plain(in_namespace + Words{driver(), "inline chroot jail"}).answers() != "ok")
    GTEST_SKIP() << "no chroot here";
  // Root loses the capability, and gets it back only in a namespace that it cannot set up.
  const Result result =
      run(in_namespace + Words{driver(), "inline chroot jail", "inline chroot /proc/self/fdinfo",
                               "inline openat cwd " + path("a") + " wronly|creat 0644"});
  EXPECT_THAT(result, Answers(uid() == 0 ? "EPERM EPERM ok" : "EPERM ok ENOENT"));
  EXPECT_EQ(exists("a"), uid() == 0);
}

}  // namespace
}  // namespace berm::test
