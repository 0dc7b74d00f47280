// What `berm log` and `berm report` lead with in an attended run.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using testing::EndsWith;

class Folding : public EndToEnd {
 protected:
  // A script in Claude Code's place, whose `tool` starts a command as it does for the model.
  Folding() {
    write("~/bin/claude", R"sh(#!/bin/bash
      tool() { setsid -w bash -c "eval '$1' && pwd -P >| /dev/null"; }
      prompt() { echo "{\"prompt\": \"$1\"}" | setsid -w sh -c 'berm hook --prompt claude'; }
      eval "$1")sh",
          0755);
    write("a");
    write("b");
    commit_workspace();
  }

  Result sit(const std::string& script, const Words& options = {}) const {
    return berm(Words{"start", "--no-wiring"} + options + Words{"--", path("~/bin/claude"), script});
  }
};
BERM_SUITE(Folding, sealed_only());

TEST_P(Folding, TheLogTellsWhatHappenedToTheUsersFiles) {
  ASSERT_THAT(sit(R"sh(
    git status >/dev/null; setsid -w sh -c 'command -v vim'
    prompt 'Reword it'
    echo new > a.tmp.1; chmod 644 a.tmp.1; mv a.tmp.1 a; touch probe; rm probe
    prompt 'Clean up'
    tool 'rm b && git commit -qam gone && mkdir -p ~/.cache/tool && touch ~/.bashrc'
    tool 'ls >/dev/null')sh"),
              Exits(0));
  EXPECT_THAT(
      berm({"log"}).lines(),
      ElementsAre(AllOf(StartsWith("turn 1"), EndsWith("Reword it")), HasSubstr("write    a  "),
                  AllOf(StartsWith("turn 2"), EndsWith("Clean up")), HasSubstr("$ rm b && git commit"),
                  HasSubstr("delete   b"), AllOf(HasSubstr("denied"), HasSubstr(".bashrc")),
                  EndsWith("exit 1"), EndsWith("$ ls >/dev/null"), HasSubstr("folded; `berm log --all")));
  EXPECT_THAT(berm({"log", "--turn", "1"}).lines(), SizeIs(3));
  for (const Words& whole : {Words{"--all"}, Words{"--json"}, Words{"--action", "exec"}})
    EXPECT_THAT(berm(Words{"log"} + whole), Prints("command -v vim"));

  const std::string page = berm({"report", "-o", "-"}).out;
  EXPECT_LT(page.find("Reword it"), page.find("Budget use"));
  EXPECT_THAT(page, AllOf(HasSubstr("rm b &amp;&amp; git"), Not(HasSubstr("<summary><code>command -v vim"))));
}

TEST_P(Folding, HousekeepingThatChangesAFileIsNotFolded) {
  ASSERT_THAT(sit("setsid -w sh -c 'rm a'"), Succeeds());
  EXPECT_THAT(berm({"log"}).lines(),
              ElementsAre(EndsWith("$ rm a"), HasSubstr("delete   a"), HasSubstr("folded")));
}

TEST_P(Folding, ARollbackNamesWhatTheModelRan) {
  ASSERT_THAT(sit("tool 'rm a b'; tool ls", {"--set", "budget.max_deletes=1"}), Exits(0));
  EXPECT_THAT(berm({"log"}), Prints("rollback rm a b  ("));
  EXPECT_THAT(berm({"log", "--json", "--action", "rollback"}), Prints("stopped `rm a b`"));
}

TEST_P(Folding, ATurnCountsAFileThatWasReplacedAndThenDeleted) {
  ASSERT_THAT(sit("prompt 'Go'; tool 'sed -i s/o/0/ a && rm a'"), Exits(0));
  EXPECT_THAT(berm({"turns", "--json"}), Prints(R"("files":1,)"));
}

TEST_P(Folding, ALongRowIsCounted) {
  make_directory("~/.ssh");
  ASSERT_THAT(sit("tool 'touch new{1..300} ~/.ssh/key{1..7}'"), Exits(1));
  const Words lines = berm({"log"}).lines();
  EXPECT_THAT(lines, AllOf(SizeIs(17), Contains(EndsWith("and 290 more changes and 4 more refusals"))));
}

TEST_P(Folding, APlainRunsLogIsWhole) {
  ASSERT_THAT(run({path("~/bin/claude"), "git status"}), Exits(0));
  EXPECT_THAT(berm({"log"}), AllOf(Prints("exec     git status"), Not(Prints("folded"))));
}

}  // namespace
}  // namespace berm::test
