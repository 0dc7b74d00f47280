#include <gtest/gtest-spi.h>
#include <seccomp.h>

#include <csignal>
#include <thread>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Harness = EndToEnd;
BERM_SUITE(Harness, with_each_user(preload_only()));

TEST_P(Harness, RunsAsTheVariantsUserInItsOwnWorld) {
  write("src/a", "one\n");
  const Result result = plain_shell("id -u; echo two >>src/a; echo $HOME; echo oops >/dev/stderr; exit 3");
  EXPECT_THAT(result, AllOf(Exits(3), Answers(std::to_string(uid()) + " " + home()), Says("oops")));
  EXPECT_THAT(result, Not(AnyOf(Succeeds(), Refuses(), Prints("oops"))));
  EXPECT_EQ(tree().at("src/a"), "file 644 one\ntwo\n");
  EXPECT_EQ(read("missing"), "<ENOENT>");
}

TEST_P(Harness, PassesMoreThanAPipeHolds) {
  const std::string input(300'000, 'x');
  EXPECT_EQ(plain({"cat"}, input).out, input);
}

TEST_P(Harness, TypesOnATerminal) {
  Child child = start_on_terminal({"sh", "-c", "stty size </dev/tty; exec cat"});
  ASSERT_TRUE(child.wait_for_output("24 80"));
  child.feed("\x03");
  EXPECT_EQ(child.finish().signal, SIGINT);
}

TEST_P(Harness, EndsWhatATestLeavesRunning) {
  pid_t sleeper = 0;
  {
    Child child = start({"sh", "-c", "sleep 100 & echo $!; wait"});
    ASSERT_TRUE(child.wait_for_output("\n"));
    sleeper = std::stoi(child.so_far().out);
    EXPECT_TRUE(is_alive(sleeper));
  }
  EXPECT_TRUE(wait_until([&] { return !is_alive(sleeper); }));
}

TEST(Requirements, AKernelThatCannotSealFailsTheTest) {
  constexpr Variant kSealed{.mode = Mode::kSealed};
  if (const std::string reason = reason_to_skip(kSealed); !reason.empty()) GTEST_SKIP() << reason;
  testing::TestPartResultArray results;
  // The filter goes with the thread.
  std::thread([&] {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0);
    EXPECT_EQ(seccomp_load(filter), 0);
    seccomp_release(filter);
    const testing::ScopedFakeTestPartResultReporter reporter(&results);
    require(kSealed);
  }).join();
  ASSERT_EQ(results.size(), 1);
  EXPECT_TRUE(results.GetTestPartResult(0).fatally_failed());
  EXPECT_THAT(results.GetTestPartResult(0).message(), HasSubstr("lacks Landlock"));
}

}  // namespace
}  // namespace berm::test
