// `berm run` starts a program as a shell would, and ends as it does.

#include <csignal>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Launch = EndToEnd;
BERM_SUITE(Launch, both_modes());

TEST_P(Launch, ExitsAsTheProgramDoes) {
  EXPECT_THAT(run({"true"}), Succeeds());
  EXPECT_THAT(run_shell("exit 42"), Exits(42));
  EXPECT_THAT(run_shell("kill -TERM $$"), Exits(128 + SIGTERM));
  EXPECT_THAT(run_shell("kill -KILL $$"), Exits(128 + SIGKILL));
}

TEST_P(Launch, SaysWhyAProgramDidNotStart) {
  write("data");
  EXPECT_THAT(run({"no-such-program"}), AllOf(Exits(127), Says("no-such-program")));
  EXPECT_THAT(run({"./data"}), AllOf(Exits(126), Says("data")));
  policy("commands: {deny: [touch]}");
  EXPECT_THAT(run({"touch", "a"}), AllOf(Exits(126), Refuses("touch")));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Launch, StopsAtABadPolicyBeforeTheProgramStarts) {
  policy("budget:\n  max_file: 3");
  EXPECT_THAT(run({"touch", "a"}), AllOf(Exits(125), Says("policy.yaml:2:3"), Says("\"max_files\"")));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Launch, StopsAtABadCommandLine) {
  EXPECT_THAT(run({"touch", "a"}, {"--set", "budget.max_files=many"}), AllOf(Exits(125), Says("many")));
  EXPECT_THAT(run({"touch", "a"}, {"-C", "missing"}), AllOf(Exits(125), Says("missing")));
  EXPECT_THAT(run({"touch", "a"}, {"--no-such-option"}), AllOf(Exits(125), Says("--no-such-option")));
  EXPECT_THAT(berm({"run", "--mode", "tight", "--", "touch", "a"}), AllOf(Exits(125), Says("tight")));
  EXPECT_THAT(run({}), Exits(125));
  EXPECT_FALSE(exists("a"));
}

TEST_P(Launch, SetOverridesThePolicy) {
  policy("budget: {max_files: 1}");
  EXPECT_THAT(drive({"repeat 3 write f{i}"}, {"--set", "budget.max_files=2"}), Answers("EDQUOT,ok*2"));
}

TEST_P(Launch, TakesTheWorkspaceFromDashC) {
  make_directory("~/other");
  change_directory("~");
  EXPECT_THAT(drive({"write " + path("~/other/a"), "write " + path("~/a")}, {"-C", "other"}),
              Answers("ok EACCES"));
}

TEST_P(Launch, PassesArgumentsAndStreamsUntouched) {
  EXPECT_EQ(run({"printf", "[%s]", "", "a b", "--", "-q", "--help", "\xff\n"}).out,
            "[][a b][--][-q][--help][\xff\n]");
  const std::string bytes = std::string(200'000, '\0') + "\xff";
  EXPECT_EQ(plain(wrapped({"cat"}), bytes).out, bytes);
}

TEST_P(Launch, PrintsABannerAndASummaryUnlessQuiet) {
  const Result result = run_shell("echo working >&2; : >a; : >b");
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, testing::MatchesRegex(std::string("berm[^\n]*") + mode_name(variant().mode) +
                                                "[^\n]*\nworking\nberm.*2.*"));
  EXPECT_EQ(run_shell("echo working >&2; : >c", {"-q"}).err, "working\n");
}

TEST_P(Launch, HandsOnTheUmaskLimitsSignalsAndDescriptors) {
  const Words caller = {"bash", "-c",
                        R"(umask 027; ulimit -Sn 500; trap '' HUP; exec 7</dev/null; exec "$@")", "sh"};
  const Words probe = {"grep", "-hE", "^(Umask|SigBlk|SigIgn|Max)", "/proc/self/status", "/proc/self/limits"};
  EXPECT_EQ(plain(caller + wrapped(probe)).out, plain(caller + probe).out);
  EXPECT_THAT(plain(caller + wrapped({driver(), "descriptors"})), Answers("0/1/2/7"));
}

TEST_P(Launch, WorksWhenItsCallerIgnoresChildren) {
  EXPECT_THAT(plain(Words{"env", "--ignore-signal=CHLD"} + wrapped({"sh", "-c", "exit 9"})), Exits(9));
}

TEST_P(Launch, WorksWithItsStandardStreamsClosed) {
  const Words caller = {"sh", "-c", R"(exec "$@" <&- >&- 2>&-)", "sh"};
  EXPECT_THAT(plain(caller + wrapped({"sh", "-c", "test ! -e /proc/self/fd/2 && touch a && ! touch ~/a"})),
              Exits(0));
  EXPECT_EQ(read("a"), "");
}

TEST_P(Launch, LetsTheProgramWriteWhereItsOutputWasSent) {
  const Words caller = {"sh", "-c", R"(exec "$@" >~/log)", "sh"};
  EXPECT_THAT(plain(caller + wrapped({"sh", "-c", "echo one; echo two >>/dev/stdout"})), Succeeds());
  EXPECT_EQ(read("~/log"), "one\ntwo\n");
}

TEST_P(Launch, GivesEachRunItsOwnTempDirectory) {
  const Words first = run_shell("echo $TMPDIR; stat -c %a $TMPDIR; : >$TMPDIR/a").lines();
  ASSERT_THAT(first, ElementsAre(StartsWith("/"), "700"));
  EXPECT_THAT(run_shell("echo $TMPDIR; ls $TMPDIR").lines(), ElementsAre(Not(first[0])));
  EXPECT_FALSE(exists(first[0]));
}

TEST_P(Launch, KeepsItsStatePrivateAndOutOfTheWorkspace) {
  unset_env("BERM_STATE_DIR");
  set_env("XDG_STATE_HOME", path("~/state"));
  write("a");
  EXPECT_THAT(run_shell("echo changed >a; ls -A"), Answers("a"));
  EXPECT_THAT(list(), ElementsAre("a"));
  EXPECT_EQ(mode_of("~/state/berm"), 0700U);
}

TEST_P(Launch, FindsItsLibraryThroughASymlink) {
  make_symlink(berm_path(), "~/bin/berm");
  Words command = wrapped({driver(), "write a", "write " + path("~/a")});
  command[0] = path("~/bin/berm");
  EXPECT_THAT(plain(command), Answers("ok EACCES"));
}

// LD_PRELOAD splits at spaces and colons, and the loader carries on without a library that it cannot find.
TEST_P(Launch, NeverRunsAProgramUnguardedBecauseOfWhereItIsInstalled) {
  use_private_copy();
  ASSERT_THAT(plain({"mv", root() + "/install", path("~/my tools")}), Succeeds());
  Words command = wrapped({"sh", "-c", ": >~/a"});
  command[0] = path("~/my tools/bin/berm");
  EXPECT_THAT(plain(command), AllOf(Fails(), Not(Says("ld.so"))));
  remove("~/my tools/lib/libberm.so");
  EXPECT_THAT(plain(command), AllOf(Exits(125), Says("libberm.so")));
  EXPECT_FALSE(exists("~/a"));
}

TEST(Help, ShowsExamplesAndTheVersion) {
  const Sandbox sandbox;
  EXPECT_THAT(sandbox.berm({"--help"}), AllOf(Exits(0), Prints("berm run"), Prints("doctor")));
  EXPECT_THAT(sandbox.berm({"run", "--help"}), AllOf(Exits(0), Prints("--observe"), Prints("berm run -- ")));
  EXPECT_THAT(sandbox.berm({"--version"}).out, testing::MatchesRegex("berm [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

}  // namespace
}  // namespace berm::test
