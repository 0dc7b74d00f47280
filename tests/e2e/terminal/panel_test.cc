// Questions in place and the panel's key, as a person meets them in tmux.

#include <optional>

#include "tests/e2e/terminal/attended.h"
#include "tests/e2e/terminal/tmux.h"

namespace berm::test {
namespace {

constexpr const char* kListening = "then press Enter";

class Panel : public Attended {
 protected:
  Panel() {
    policy("commands: {ask: [deploy]}");
    write("../bin/deploy", "#!/bin/sh\necho \"deployed $1\"\n", 0755);
    set_env("PATH", path("../bin") + ":/usr/bin:/bin");
  }

  void attend_script(const std::string& script, const Words& options = {}) {
    write("../program", script);
    tmux.emplace(*this, attended({"sh", path("../program")}, options));
  }

  // Each line that is entered is run, and followed by its number and its exit code.
  void attend_prompts(const Words& options = {}) {
    attend_script(R"(echo ready; while read -r line; do sh -c "$line"; echo "[$((n += 1))] $?"; done)",
                  options);
    ASSERT_TRUE(tmux->shows("ready"));
  }

  void choose(const std::string& letter) {
    ASSERT_TRUE(tmux->shows(kListening));
    tmux->press(letter);
    ASSERT_TRUE(tmux->shows("> " + letter + "  "));
    tmux->press("Enter");
  }

  // Draws, waits for a line, asks, and then waits with no further output.
  void expect_intact(const std::string& drawing) {
    attend_script("stty -echo; printf '" + drawing +
                  "'; read line; deploy > /dev/null; : > done; read line; printf Z; read line");
    ASSERT_TRUE(tmux->shows("drawn"));
    const std::string before = tmux->state();
    tmux->press("Enter");
    choose("y");
    ASSERT_TRUE(
        wait_until([&] { return exists("done") && tmux->screen().find("drawn") != std::string::npos; }));
    EXPECT_EQ(tmux->state(), before);
  }

  std::optional<Tmux> tmux;
};
BERM_SUITE(Panel, sealed_only());

using PanelInBothModes = Panel;
BERM_SUITE(PanelInBothModes, both_modes());

TEST_P(PanelInBothModes, AsksEachTimeAndNoIsTheDefault) {
  attend_prompts();
  tmux->enter("deploy one");
  ASSERT_TRUE(tmux->shows(kListening));
  EXPECT_THAT(tmux->screen(),
              AllOf(HasSubstr("exec deploy one"), HasSubstr("> n  No"), HasSubstr("Yes, once")));
  choose("y");
  ASSERT_TRUE(tmux->shows("deployed one\n[1] 0"));
  tmux->enter("deploy two");
  ASSERT_TRUE(tmux->shows(kListening));
  tmux->press("Enter");
  ASSERT_TRUE(tmux->shows("[2] 126"));
  EXPECT_THAT(tmux->screen(), AllOf(HasSubstr("refused"), Not(HasSubstr("deployed two"))));
  EXPECT_THAT(berm({"log", "--json"}), Prints(R"("decided_via":"panel")"));
}

TEST_P(PanelInBothModes, AlwaysHereIsRememberedForThisRunAndTheNext) {
  write_files("f", 5);
  attend_prompts({"--set", "budget.max_deletes=2"});
  tmux->enter("deploy one && deploy one");
  ASSERT_TRUE(tmux->shows("always here: runs may run `deploy one`"));
  choose("a");
  ASSERT_TRUE(tmux->shows("deployed one\ndeployed one\n[1] 0"));
  tmux->enter("rm f1 f2 f3 && rm f4 f5");
  ASSERT_TRUE(tmux->shows("always here: runs have budget.max_deletes=12"));
  choose("a");
  ASSERT_TRUE(tmux->shows("[2] 0"));
  EXPECT_THAT(berm({"allow", "--list"}).lines(),
              ElementsAre("--command 'deploy one'", "--set budget.max_deletes=12"));
  EXPECT_THAT(run({"deploy", "one"}), Succeeds());
}

TEST_P(Panel, ARefusalSaysWhereTheNextPromptRefillsTheBudget) {
  write("old");
  const Words none = {"--set", "budget.max_deletes=0", "--set", "budget.on_exceed=deny",
                      "--set", "budget.per_turn=true"};
  EXPECT_THAT(start_on_terminal(attended({"rm", "old"}, none)).finish(), Prints("next prompt refills it"));
  EXPECT_THAT(run({"rm", "old"}, none), AllOf(Refuses("budget.max_deletes"), Not(Says("next prompt"))));
}

TEST_P(Panel, ABudgetAsksWithItsImpact) {
  write_files("old/f", 5);
  attend_prompts({"--set", "budget.max_deletes=2"});
  tmux->enter("rm -r old");
  ASSERT_TRUE(tmux->shows("budget.max_deletes"));
  EXPECT_THAT(tmux->screen(), AllOf(HasSubstr("deletes"), HasSubstr("old/f")));
  choose("y");
  ASSERT_TRUE(tmux->shows("[1] 0"));
  EXPECT_FALSE(exists("old"));
}

TEST_P(Panel, ABudgetRefusesWhereThePolicySaysSoOrThereIsNoTerminal) {
  write("old");
  const Words none = {"--set", "budget.max_deletes=0"};
  EXPECT_THAT(plain(attended({"rm", "old"}, none)), Refuses("budget.max_deletes"));
  EXPECT_THAT(
      start_on_terminal(attended({"rm", "old"}, none + Words{"--set", "budget.on_exceed=deny"})).finish(),
      AllOf(Fails(), Prints("budget.max_deletes"), Not(Prints("holding"))));
  EXPECT_TRUE(exists("old"));
}

TEST_P(Panel, APasteDoesNotAnswerButAnotherTerminalDoes) {
  attend_prompts();
  tmux->enter("deploy one");
  ASSERT_TRUE(tmux->shows(kListening));
  tmux->paste("y\n");
  ASSERT_TRUE(tmux->shows("Typing and pasting do not answer this"));
  const std::string id = berm({"approvals"}).out.substr(0, 6);
  EXPECT_THAT(berm({"approve", id}), Exits(0));
  ASSERT_TRUE(tmux->shows("deploy one\ndeployed one\n[1] 0"));
}

TEST_P(Panel, WhatTheRunPrintsMeanwhileWaits) {
  attend_script(R"(deploy & until [ -e go ]; do sleep 0.02; done
                   printf '\033[?1049l\033[2J\033[Hpainted\n'; : > printed; wait; read line)");
  ASSERT_TRUE(tmux->shows("exec deploy"));
  write("go");
  ASSERT_TRUE(wait_until([&] { return exists("printed"); }) && tmux->shows(kListening));
  EXPECT_THAT(tmux->screen(), AllOf(HasSubstr("exec deploy"), Not(HasSubstr("painted"))));
  choose("y");
  ASSERT_TRUE(tmux->shows("painted\ndeployed"));
}

TEST_P(Panel, TheMainScreenAndItsHistoryComeBack) {
  expect_intact(R"('"`seq 40`"'\n\033[1;32m漢字\033[m\033[5;20r\033[?25l\033[?1h\033[9;30H\033[44mdrawn)");
}

TEST_P(Panel, TheAlternateScreenComesBack) {
  expect_intact(
      R"(under\033[?1049h\033[H'"`seq 30`"'\033[3;9r\033[3H\033[2L\033[38;2;1;2;3;4m漢字é\033[m\033[r)"
      R"(\033[12;70Hwraps around the edge\033[5;1H\033[3@\033(0lqk\033(B\033[?1003h\033[2;22r\033[7;7H\033[7mdrawn)");
}

TEST_P(Panel, TheProgramLearnsOfAResizeOnceItIsBack) {
  attend_prompts();
  tmux->enter("deploy; stty size");
  ASSERT_TRUE(tmux->shows("exec deploy"));
  tmux->tell({"resize-window", "-x", "100", "-y", "30"});
  ASSERT_TRUE(wait_until([&] {
    return tmux->tell({"capture-pane", "-p", "-S", "29"}).find(kListening) != std::string::npos;
  }));
  choose("y");
  ASSERT_TRUE(tmux->shows("30 100"));
}

TEST_P(Panel, ItsKeyShowsTheBudgetsAndStopsTheRun) {
  attend_prompts({"--set", "attended.key=ctrl-g", "--set", "budget.max_files=10"});
  tmux->enter("touch a b c");
  ASSERT_TRUE(tmux->shows("[1] 0"));
  tmux->press("C-g");
  ASSERT_TRUE(tmux->shows("files [###.......] 3/10"));
  tmux->press("s");
  choose("y");
  ASSERT_TRUE(tmux->shows("stopped from berm's panel"));
  EXPECT_THAT(tmux->screen(), HasSubstr("[1] 0"));
}

TEST_P(Panel, OnlyThePersonsEnterRefillsTheBudget) {
  write_files("f", 4);
  write(
      "../bin/hook",
      "#!/bin/sh\n" + test_program("ask_socket") + R"( "$BERM_RUN/control" '{"op":"turn","prompt":"more"}')",
      0755);
  attend_prompts(
      {"--set", "budget.max_deletes=1", "--set", "budget.per_turn=true", "--set", "budget.on_exceed=deny"});
  tmux->enter("rm f1");
  ASSERT_TRUE(tmux->shows("[1] 0"));
  tmux->enter("rm f2");
  ASSERT_TRUE(tmux->shows("[2] 0"));
  tmux->enter("rm f3; hook; printf '\\r\\n\\033[5n\\005'; hook; rm f4");
  ASSERT_TRUE(tmux->shows("[3] 1"));
  EXPECT_THAT(tmux->screen(), HasSubstr(R"("turn":5)"));
  EXPECT_FALSE(exists("f3"));
  EXPECT_TRUE(exists("f4"));
}

TEST_P(Panel, AJobOfAnInteractiveShellIsTakenBackWholeAfterANo) {
  write_files("old/f", 5);
  tmux.emplace(*this, attended({"sh", "-i"},
                               {"--set", "budget.max_deletes=2", "--set", "budget.whole_commands=true"}));
  tmux->enter("rm -r old 2> /dev/null; ls old | wc -l | sed 's/$/ left/'");
  ASSERT_TRUE(tmux->shows(kListening));
  tmux->press("Enter");
  EXPECT_TRUE(tmux->shows("5 left"));
}

TEST_P(Panel, OneNoAtABudgetHoldsForTheWholeCommand) {
  write_files("old/f", 5);
  tmux.emplace(*this, attended({"sh", "-i"},
                               {"--set", "budget.max_deletes=2", "--set", "budget.whole_commands=true"}));
  tmux->enter("sh -c 'for f in old/*; do rm $f; done' 2> /dev/null; ls old | wc -l | sed 's/$/ left/'");
  ASSERT_TRUE(tmux->shows(kListening));
  tmux->press("Enter");
  EXPECT_TRUE(tmux->shows("5 left"));
}

TEST_P(Panel, ShowsATurnsDiffAndRewindsIt) {
  write("notes", "first\n");
  attend_prompts();
  tmux->enter("echo second >> notes");
  ASSERT_TRUE(tmux->shows("[1] 0"));
  tmux->enter("printf 'third\\tline\\n' >> notes");
  ASSERT_TRUE(tmux->shows("[2] 0"));
  tmux->press("C-]");
  ASSERT_TRUE(tmux->shows("> 2 "));
  tmux->press("d");
  ASSERT_TRUE(tmux->shows("+third    line"));
  EXPECT_THAT(tmux->screen(), Not(HasSubstr("+second")));
  tmux->press("q");
  ASSERT_TRUE(tmux->shows("> 2 "));
  tmux->press("r");
  ASSERT_TRUE(tmux->shows("would restore  notes"));
  choose("y");
  ASSERT_TRUE(tmux->shows("takes this back"));
  EXPECT_EQ(read("notes"), "first\nsecond\n");
  tmux->press("q");
  EXPECT_TRUE(tmux->shows("(taken back)"));
}

TEST_P(Panel, ItsKeyCanBeGivenUpButNotBeOneThatProgramsNeed) {
  Child run = start_on_terminal(
      attended({"sh", "-c", "stty raw -echo; echo ready; head -c 1 > got"}, {"--set", "attended.key=none"}));
  ASSERT_TRUE(run.wait_for_output("ready"));
  run.feed("\x1d");
  EXPECT_THAT(run.finish(), Exits(0));
  EXPECT_EQ(read("got"), "\x1d");
  for (const std::string key : {"ctrl-m", "ctrl-c", "ctrl-", "f1"})
    EXPECT_THAT(plain(attended({"true"}, {"--set", "attended.key=" + key})),
                AllOf(Exits(125), Says("attended.key")));
}

}  // namespace
}  // namespace berm::test
