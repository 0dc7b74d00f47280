// Where sealing is impossible, berm says so and names the way out. It never weakens silently.

#include <sys/stat.h>
#include <sys/syscall.h>

#include "sealed_test.h"

namespace berm::test {
namespace {

class Hosts : public EndToEnd {
 protected:
  // Runs a shell script after the driver has made `calls`, which stay in force.
  Result after(const Words& calls, const std::string& script) {
    write("~/script", script);
    return plain(Words{driver()} + calls + Words{"become /bin/sh " + path("~/script")});
  }

  static std::string forbid(int number, int error) {
    return "forbid " + std::to_string(number) + " " + std::to_string(error);
  }
};
BERM_SUITE(Hosts, with_each_user(sealed_only()));

TEST_P(Hosts, SealedIsTheDefault) {
  EXPECT_THAT(berm({"run", "--", "driver-static", "write a", "write " + path("~/a")}),
              AllOf(Answers("ok EACCES"), Says("sealed")));
}

TEST_P(Hosts, AnOldKernelStopsTheRun) {
  for (const char* abi : {"0", "1"}) {
    set_env("BERM_TEST_LANDLOCK_ABI", abi);
    EXPECT_THAT(run({"touch", "a"}), AllOf(Exits(125), Says("--mode preload")));
    EXPECT_FALSE(exists("a"));
  }
  EXPECT_THAT(berm({"run", "--mode", "preload", "--", "touch", "a"}), Succeeds());
}

TEST_P(Hosts, AContainerThatForbidsSealingStopsTheRun) {
  for (const std::string& obstacle :
       {forbid(SYS_landlock_create_ruleset, ENOSYS), forbid(SYS_landlock_restrict_self, EPERM),
        forbid(SYS_seccomp, EPERM), std::string("install_listener")}) {
    SCOPED_TRACE(obstacle);
    EXPECT_THAT(after({obstacle}, "berm run -- touch a"), AllOf(Exits(125), Says("--mode preload")));
    EXPECT_FALSE(exists("a"));
    EXPECT_THAT(after({obstacle}, "berm doctor --text"), AllOf(Fails(), Prints("--mode preload")));
    EXPECT_THAT(after({obstacle}, "berm run --mode preload -- touch b ~/b"), Refuses("home/b"));
    EXPECT_TRUE(exists("b"));
  }
}

TEST_P(Hosts, NoNamespaceIsNeeded) {
  EXPECT_THAT(after({forbid(SYS_unshare, EPERM), forbid(SYS_setns, EPERM), forbid(SYS_mount, EPERM)},
                    R"(berm run -- driver-static 'write a' "write $HOME/a")"),
              Answers("ok ok ok ok EACCES"));
  EXPECT_EQ(run_shell("readlink /proc/self/ns/*").out, plain_shell("readlink /proc/self/ns/*").out);
}

TEST_P(Hosts, BermInsideBermSaysWhatIsWrong) {
  EXPECT_THAT(run_shell("berm run -- touch a"), AllOf(Exits(125), Says("inside")));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Hosts, BubblewrapInsideBermIsExplained) {
  const Words bubblewrap = {"bwrap", "--ro-bind", "/", "/", "true"};
  if (plain(bubblewrap).exit_code != 0) GTEST_SKIP() << "BUBBLEWRAP DOES NOT WORK HERE";
  EXPECT_THAT(run(bubblewrap, {"-q"}), AllOf(Fails(), Says("berm: "), Says("--mode preload")));
}

TEST_P(Hosts, ASetUidProgramGainsNothingAndIsExplained) {
  if (variant().user != User::kNobody) GTEST_SKIP() << "it takes root to set up and another user to try";
  write("~/sudo", read("/usr/bin/id"));
  ASSERT_EQ(chown(path("~/sudo").c_str(), 0, 0), 0);
  ASSERT_EQ(chmod(path("~/sudo").c_str(), 04755), 0);
  if (plain_shell("~/sudo -u").answers() != "0") GTEST_SKIP() << "SET-UID PROGRAMS DO NOT WORK HERE";
  EXPECT_THAT(run_shell("~/sudo -u", {"-q"}), AllOf(Not(Answers("0")), Says("berm: "), Says("sudo")));
}

TEST_P(Hosts, DoctorReportsWhatTheKernelHas) {
  EXPECT_THAT(berm({"doctor", "--text"}), AllOf(Exits(0), Prints("landlock"), Prints("seccomp"),
                                                Prints("ABI " + std::to_string(landlock_abi()))));
  EXPECT_THAT(berm({"doctor", "--json"}).out, StartsWith("{"));
  set_env("BERM_TEST_LANDLOCK_ABI", "1");
  EXPECT_THAT(berm({"doctor", "--text"}), AllOf(Fails(), Prints("--mode preload")));
}

TEST_P(Hosts, ExplainGivesEachRulesStrength) {
  const auto explain = [&](const Words& question) {
    return berm(Words{"policy", "explain", "--text", "-p", policy_path()} + question);
  };
  policy(R"(filesystem: {deny: ["**/.env"]})");
  EXPECT_THAT(explain({"read", path("~/.ssh/key")}), AllOf(Exits(1), Prints("sealed")));
  EXPECT_THAT(explain({"read", ".env"}), AllOf(Exits(1), Prints("checked")));
  policy(R"(filesystem: {deny: ["**/.env"], seal_reads: true})");
  EXPECT_THAT(explain({"read", ".env"}), AllOf(Exits(1), Prints("sealed"), Not(Prints("checked"))));
  policy("mode: preload");
  EXPECT_THAT(explain({"read", path("~/.ssh/key")}), AllOf(Exits(1), Prints("advisory")));
}

}  // namespace
}  // namespace berm::test
