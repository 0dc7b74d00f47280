// `berm allow` itself, and answers for always.

#include "tests/e2e/allow/remedies.h"

namespace berm::test {
namespace {

using Allow = EndToEnd;
BERM_SUITE(Allow, both_modes());

std::string held_id(const Sandbox& sandbox) {
  std::string list;
  wait_until(
      [&] { return (list = sandbox.berm({"approvals"}).out).find("berm approve") != std::string::npos; });
  return list.substr(0, 6);
}

TEST_P(Allow, ListsAndForgetsAndKeepsNothingInTheWorkspace) {
  EXPECT_THAT(berm({"allow", "--write", path("~/notes"), "--command", "npm publish"}), Exits(0));
  EXPECT_THAT(list(), IsEmpty());
  EXPECT_THAT(berm({"allow", "--list"}).lines(),
              ElementsAre("--write " + path("~/notes"), "--command 'npm publish'"));
  EXPECT_THAT(run_shell("echo a > ~/notes"), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_FALSE(exists("~/notes"));
  EXPECT_THAT(berm({"allow", "--forget", "--write", path("~/notes")}), Exits(0));
  EXPECT_THAT(run_shell("echo a > ~/notes"), Refuses());
  EXPECT_THAT(berm({"allow", "--forget", "--write", path("~/notes")}),
              AllOf(Fails(), Says("is not remembered")));
}

TEST_P(Allow, HoldsForAWholeWorkTreeAndNoOtherWorkspace) {
  write("sub/a");
  commit_workspace();
  EXPECT_THAT(berm({"allow", "--write", path("~/notes")}), Exits(0));
  change_directory("sub");
  EXPECT_THAT(run_shell("echo a > ~/notes"), Succeeds());
  make_directory("../elsewhere");
  change_directory("../elsewhere");
  EXPECT_THAT(run_shell("echo a > ~/notes"), Refuses());
}

TEST_P(Allow, IsNotForARunToUse) {
  EXPECT_THAT(run({"berm", "allow", "--write", path("~/notes")}), AllOf(Fails(), Says("outside")));
  EXPECT_THAT(berm({"allow", "--list"}), Prints("Nothing is remembered"));
}

TEST_P(Allow, TakesNothingThatWouldNotWork) {
  for (const Words& bad : std::vector<Words>{{"--write", state()},
                                             {"--write", berm_path()},
                                             {"--host", "a b"},
                                             {"--read", ""},
                                             {"--set", "budget.max_files=many"},
                                             {"--set", "mode=preload"},
                                             {"--signal", "99999999"},
                                             {"--command", "'"},
                                             {}}) {
    EXPECT_THAT(berm(Words{"allow"} + bad), Exits(125)) << testing::PrintToString(bad);
  }
  EXPECT_THAT(berm({"allow", "--list"}), Prints("Nothing is remembered"));
}

TEST_P(Allow, ADamagedStoreStopsTheRunAndSaysWhatToDo) {
  EXPECT_THAT(berm({"allow", "--write", path("~/notes/a")}), Exits(0));
  const std::string file = state() + "/allow/" + list(state() + "/allow").at(0);
  const std::string text = read(file);
  write(file, text.substr(0, text.size() - 3));
  EXPECT_THAT(run({"true"}), AllOf(Exits(125), Says("`berm allow --forget --all`")));
  EXPECT_THAT(berm({"allow", "--forget", "--all"}), Exits(0));
  EXPECT_THAT(run({"true"}), Succeeds());
}

TEST_P(Allow, TheCommandOfARefusalWidensOnlyItsOwnRun) {
  policy("budget: {max_files: 0}");
  const auto agent = [&](const char* name) {
    return start(wrapped({"sh", "-c", "while read line; do touch $0; echo ended; done", name}, {"-q"}));
  };
  Child older = agent("a");
  older.feed("\n");
  ASSERT_TRUE(older.wait_for_error("`.\n"));
  Child newer = agent("b");
  newer.feed("\n");
  ASSERT_TRUE(newer.wait_for_output("ended"));
  EXPECT_THAT(paste(*this, printed_command(older.so_far())), Exits(0));
  for (Child* each : {&older, &newer}) {
    each->feed("\n");
    each->finish();
  }
  EXPECT_THAT(list(), ElementsAre("a"));
}

TEST_P(Allow, ARaisedBudgetReachesALiveRunAloneAndGoesWhenForgotten) {
  policy("budget: {max_deletes: 1, max_files: 4}");
  write_files("f", 4);
  Child agent = start(wrapped({"sh", "-c", "echo ready; while read line; do $line; echo $?; done"}, {"-q"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  EXPECT_THAT(berm({"allow", "--set", "budget.max_deletes=9"}), Prints("follows this from now on"));
  agent.feed("rm f1 f2 f3\ntouch a b\n");
  ASSERT_TRUE(agent.wait_for_error("budget.max_files (4)"));
  EXPECT_THAT(berm({"allow", "--forget", "--set", "budget.max_deletes"}), Exits(0));
  agent.feed("rm f4\n");
  EXPECT_THAT(agent.finish(), AllOf(Answers("ready 0 1 1"), Refuses("budget.max_deletes (1)")));
}

TEST_P(Allow, TheCommandOfTheWatchdogTurnsThatRuleOff) {
  policy("watchdog: {edits_per_file: 1/10min}");
  write("a");
  Child agent = start(wrapped({"sh", "-c", R"(while read n; do sh -c "echo $n > a"; done)"}, {"-q"}));
  agent.feed("1\n2\n3\n");
  ASSERT_TRUE(agent.wait_for_error("`.\n"));
  EXPECT_THAT(paste(*this, printed_command(agent.so_far())), Prints("follows this from now on"));
  agent.feed("4\n");
  agent.finish();
  EXPECT_EQ(read("a"), "4\n");
}

TEST_P(Allow, AnAnswerForAlwaysHoldsInThisRunAndTheNext) {
  policy("commands: {ask: [uname]}");
  Child agent = start(wrapped({"sh", "-c", "uname -s && uname -s"}));
  const std::string id = held_id(*this);
  EXPECT_THAT(berm({"approve", id, "--always", "--rule"}), Exits(125));
  EXPECT_THAT(berm({"approve", id, "--always"}), Prints("remembered"));
  EXPECT_THAT(berm({"allow", "--list"}).lines(), ElementsAre("--command 'uname -s'"));
  EXPECT_THAT(agent.finish(), AllOf(Succeeds(), Answers("Linux Linux")));
  EXPECT_THAT(berm({"log", "--json"}), Prints(R"("scope":"always")"));
  EXPECT_THAT(run({"uname", "-s"}), Succeeds());
}

TEST_P(Allow, AnAnswerThatCannotBeStoredDoesNotCount) {
  policy("commands: {ask: [uname]}");
  Child agent = start(wrapped({"sh", "-c", "uname -s"}));
  const std::string id = held_id(*this);
  write(state() + "/allow");
  EXPECT_THAT(berm({"approve", id, "--always"}), Exits(125));
  EXPECT_THAT(berm({"reject", id}), Exits(0));
  EXPECT_THAT(agent.finish(), Refuses("commands.ask"));
}

TEST_P(Allow, OnlyAPersonAnswersForAlways) {
  policy(R"(commands: {ask: [uname]}
approval: {command: [/bin/echo, '{"scope": "always"}']})");
  EXPECT_THAT(run_shell("uname"), Refuses("only a person"));
  EXPECT_THAT(berm({"allow", "--list"}), Prints("Nothing is remembered"));
}

TEST_P(Allow, AWorkTreeBesideTheWorkspaceIsOneQuestion) {
  policy("extends: everyday");
  write_files("f", 5);
  commit_workspace();
  Child agent = start(wrapped({"sh", "-c", R"(git worktree add -q ~/sibling && cd ~/sibling && echo b > f1 &&
                                              git commit -qam b && cd - >/dev/null && git worktree remove ~/sibling)"}));
  EXPECT_THAT(berm({"approve", held_id(*this)}), Exits(0));
  EXPECT_THAT(agent.finish(), Succeeds());
  EXPECT_THAT(berm({"log", "--verdict", "held"}).lines(), SizeIs(1));
  EXPECT_EQ(plain({"git", "show", "sibling:f1"}).out, "b\n");
  EXPECT_THAT(berm({"allow", "--list"}), Prints("Nothing is remembered"));
}

}  // namespace
}  // namespace berm::test
