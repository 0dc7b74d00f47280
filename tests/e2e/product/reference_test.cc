#include "tests/harness/end_to_end.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

class Reference : public testing::Test, public Sandbox {
 protected:
  // The first line of the answer, then each candidate without its description.
  Words completions(const Words& words) const {
    Words lines = berm(Words{"complete", "--"} + words).lines();
    for (std::string& line : lines) line = line.substr(0, line.find('\t'));
    return lines;
  }

  // Types a line with tabs in it into a shell in which the command prints its arguments in brackets.
  static void expect_completed(Child& shell, const std::string& typed, const std::string& arguments) {
    shell.feed(typed + "\x01show \n");
    EXPECT_TRUE(shell.wait_for_output("[" + arguments + "]")) << shell.so_far();
    EXPECT_TRUE(shell.wait_for_output("ready>"));
  }

  void try_shell(const Words& command) {
    write("some dir/x");
    write("team.yaml");
    Child shell = start_on_terminal(command);
    ASSERT_TRUE(shell.wait_for_output("ready>"));
    expect_completed(shell, "berm pol\texp\twr\ttea\t", "berm policy explain write team.yaml");
    expect_completed(shell, "berm run --mode=pre\t-p stri\t", "berm run --mode=preload -p strict");
    expect_completed(shell, "berm run --set budget.max_del\t3 --obs\t",
                     "berm run --set budget.max_deletes=3 --observe");
    expect_completed(shell, "berm run -C som\tx", "berm run -C some dir/x");
    expect_completed(shell, "berm run --set a=b -- sha256s\ttea\t",
                     "berm run --set a=b -- sha256sum team.yaml");
  }

  static constexpr const char* kPrompt = "show() { echo \"[$*]\"; }; PS1='ready>'\n";
};

TEST_F(Reference, CompletionFollowsTheCommandLine) {
  EXPECT_THAT(completions({"und"}), ElementsAre("nothing", "undo"));
  EXPECT_THAT(completions({"pol"}), ElementsAre("nothing", "policy"));
  EXPECT_THAT(completions({"policy", "s"}), ElementsAre("nothing", "schema", "show"));
  EXPECT_THAT(completions({"run", "--mode", ""}), ElementsAre("nothing", "sealed", "preload"));
  EXPECT_THAT(completions({"run", "-p", "stri"}), ElementsAre("files", "strict"));
  EXPECT_THAT(completions({"hook", "c"}), ElementsAre("nothing", "claude", "codex"));
  EXPECT_THAT(completions({"run", "-C", "dir", "--", "git", "--"}), ElementsAre("command 5"));
  EXPECT_THAT(completions({"run", "-q", "git", "-"}), ElementsAre("command 3"));
  EXPECT_THAT(completions({"undo", "--", ""}), ElementsAre("files"));
  EXPECT_THAT(completions({"nonsense", ""}), ElementsAre("nothing"));
}

TEST_F(Reference, CompletionOffersRuns) {
  EXPECT_THAT(completions({"diff", ""}), ElementsAre("nothing"));
  const std::string id = run_shell("basename $BERM_RUN").answers();
  EXPECT_THAT(completions({"diff", "--stat", ""}), ElementsAre("nothing", id));
}

TEST_F(Reference, BashCompletes) {
  write("~/.bashrc", ". '" + source_path("launcher/cli/reference/bash.sh") + "'; " + kPrompt);
  try_shell({"bash", "--rcfile", path("~/.bashrc"), "-i"});
}

TEST_F(Reference, ZshCompletes) {
  write("~/functions/_berm", read(source_path("launcher/cli/reference/zsh.zsh")));
  write("~/.zshrc",
        std::string("fpath+=~/functions; autoload compinit; compinit -u -D; bindkey -e; ") + kPrompt);
  set_env("TERM", "vt100");
  try_shell({"zsh", "-d", "-i"});
}

TEST_F(Reference, TheManPageHasEveryCommandAndIsGoodRoff) {
  write("berm.1", berm({"manual"}).out);
  const Result page = plain({"groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n", "berm.1"});
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page,
              AllOf(Prints("-p, --policy FILE"), Prints("budget.max_deletes"), Prints("berm policy check")));
  const Words commands = completions({""});
  ASSERT_GT(commands.size(), 20U);
  for (size_t i = 1; i < commands.size(); ++i) EXPECT_THAT(page, Prints("\n   berm " + commands[i]));
}

}  // namespace
}  // namespace berm::test
