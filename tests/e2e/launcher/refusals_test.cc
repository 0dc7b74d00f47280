// What a refused program is told, and what --observe does in place of refusing.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Refusals = EndToEnd;
BERM_SUITE(Refusals, every_variant());

TEST_P(Refusals, NameTheKeyAndTheWayForward) {
  policy("budget: {max_deletes: 0}");
  write("src/db.py");
  EXPECT_THAT(
      drive({"unlink src/db.py"}, {"-q"}).err,
      testing::MatchesRegex("berm: refused delete of src/db.py: budget.max_deletes \\(0\\) is used up. "
                            "Reads still work; stop and report what is left. For more, the user can run "
                            "`berm grant [0-9a-f]{8} --files 10`.\n"));
}

TEST_P(Refusals, NameTheRuleAndWhereItWasWritten) {
  policy("filesystem:\n  read_only:\n    - vendor");
  write("vendor/a");
  EXPECT_THAT(drive({"write vendor/a"}).refusals(),
              ElementsAre(AllOf(HasSubstr("write of vendor/a"), HasSubstr("filesystem.read_only"),
                                HasSubstr("policy.yaml:3"))));
}

TEST_P(Refusals, GoToTheRefusedProcessInOrder) {
  const char* script = R"(exec 2>log; echo before >&2; "$0" "write $HOME/a"; echo after >&2)";
  EXPECT_EQ(run({"sh", "-c", script, driver()}, {"-q"}).err, "");
  EXPECT_THAT(read("log"), testing::MatchesRegex("before\nberm: refused create of [^\n]*\nafter\n"));
}

TEST_P(Refusals, AreFolded) {
  policy("budget: {max_files: 0}");
  EXPECT_THAT(drive({"repeat 50 write a"}).refusals(), SizeIs(1));
  const Result many = drive({"repeat 100 write f{i}"});
  EXPECT_THAT(many, Answers("EDQUOT*100"));
  EXPECT_THAT(many.refusals(), SizeIs(AllOf(testing::Gt(0U), testing::Lt(10U))));
}

TEST_P(Refusals, EscapeFileNames) {
  policy("budget: {max_files: 0}");
  const Result result = drive({"write a\\nb\\x1b[2J\\xff"});
  EXPECT_THAT(result, AllOf(Refuses("a\\nb\\x1b[2J\\xff"), Not(Says("\x1b"))));
}

TEST_P(Refusals, StayOffATerminalInRawMode) {
  const auto on_terminal = [&](const std::string& setting) {
    const Words command = {"sh", "-c", "stty " + setting + R"(; "$0" "write $HOME/a")", driver()};
    return start_on_terminal(wrapped(command, {"-q"})).finish();
  };
  EXPECT_THAT(on_terminal("sane"), Prints("berm: refused"));
  EXPECT_EQ(on_terminal("raw").out, "EACCES\n");
}

TEST_P(Refusals, NeedNoStandardError) {
  EXPECT_THAT(drive({"close 2", "write " + path("~/a"), "write a"}),
              AllOf(Exits(0), Answers("ok EACCES ok")));
}

using Observe = EndToEnd;
BERM_SUITE(Observe, with_static_driver(both_modes()));

TEST_P(Observe, RefusesNothingAndRecordsWhatItWouldHave) {
  policy("budget: {max_files: 1}\nfilesystem: {deny: [private]}\ncommands: {deny: [touch]}");
  write("private/a");
  write("~/.ssh/id_ed25519");
  EXPECT_THAT(drive({"write a", "write b", "write " + path("~/a"), "read private/a",
                     "read " + path("~/.ssh/id_ed25519"), "execvp touch a"},
                    {"--observe"}),
              AllOf(Succeeds(), Answers("ok ok ok original original ok")));
  EXPECT_EQ(read("b") + read("~/a"), "changed\nchanged\n");
  EXPECT_THAT(berm({"log", "--json"}).lines(),
              AllOf(Contains(AllOf(HasSubstr("would_deny"), HasSubstr("budget.max_files"))),
                    Contains(AllOf(HasSubstr("would_deny"), HasSubstr("filesystem.read_only"))),
                    Contains(AllOf(HasSubstr("would_deny"), HasSubstr("private/a"))),
                    Contains(AllOf(HasSubstr("would_deny"), HasSubstr("id_ed25519"))),
                    Contains(AllOf(HasSubstr("would_deny"), HasSubstr("commands.deny")))));
}

TEST_P(Observe, StillProtectsBermsState) {
  EXPECT_THAT(drive({"write " + state() + "/a"}, {"--observe"}), Answers("EACCES"));
}

}  // namespace
}  // namespace berm::test
