// An attended run's terminal, on a pty of which the test holds the other end.

#include <csignal>

#include "policy/support/text.h"
#include "tests/e2e/terminal/attended.h"

namespace berm::test {
namespace {

class Relay : public Attended {
 protected:
  // A shell with job control, in which `attend SCRIPT` starts a run.
  Child start_shell() {
    write("../rc", "PS1='prompt> '\nattend() { " + shell_words(attended({"sh", "-c"})) + " \"$1\"; }\n");
    return start_on_terminal({"bash", "--noediting", "--rcfile", path("../rc"), "-i"});
  }
};
BERM_SUITE(Relay, with_each_user(both_modes()));

TEST_P(Relay, GivesTheProgramATerminalOfItsOwnWithTheSameSettings) {
  const std::string describe = "tty; stty -g; stty size; echo through > /dev/tty";
  write("describe", describe);
  Child shell = start_on_terminal(
      {"sh", "-c", "stty erase ^H; sh describe; " + shell_words(attended({"sh", "describe"})) + "; stty -g"});
  const Words lines = shell.finish().lines();
  ASSERT_THAT(lines, SizeIs(9));
  EXPECT_THAT(lines[4], AllOf(StartsWith("/dev/pts/"), testing::Ne(lines[0])));
  EXPECT_EQ(Words(lines.begin() + 5, lines.begin() + 8), Words(lines.begin() + 1, lines.begin() + 4));
  EXPECT_EQ(lines[8], lines[1]);
}

TEST_P(Relay, IsNoPartOfAPlainRun) {
  const Words lines =
      start_on_terminal({"sh", "-c", "tty; " + shell_words(wrapped({"tty"}, {"-q"}))}).finish().lines();
  ASSERT_THAT(lines, SizeIs(2));
  EXPECT_EQ(lines[0], lines[1]);
}

TEST_P(Relay, PassesAllOutputAndTheExitCode) {
  std::string expected;
  for (int number = 1; number <= 50'000; ++number) expected += std::to_string(number) + "\r\n";
  const Result result = attend("seq 50000; exit 7").finish();
  EXPECT_EQ(result.exit_code, 7);
  EXPECT_TRUE(result.out == expected) << result.out.size() << " bytes";
}

TEST_P(Relay, PassesKeysTheMouseAndPastesUnchanged) {
  std::string input = "a\xc3\xa9\x03\x1a\r\x1b[A\x1b[97;5u\x1b[<0;3;4M\x1b[I\x1b[200~\x1d";
  input.append(200'000, 'p').append("\x1b[201~\xff\x1b");
  Child run = attend("stty raw -echo; echo ready; head -c " + std::to_string(input.size()) + " > got");
  ASSERT_TRUE(run.wait_for_output("ready"));
  run.feed(input);
  EXPECT_THAT(run.finish(), Exits(0));
  EXPECT_TRUE(read("got") == input);
}

TEST_P(Relay, FollowsAResize) {
  Child run = attend("trap 'stty size; exit' WINCH; echo ready; while :; do sleep 0.02; done");
  ASSERT_TRUE(run.wait_for_output("ready"));
  run.resize_terminal(31, 101);
  EXPECT_THAT(run.finish(), Prints("31 101"));
}

TEST_P(Relay, CtrlCInterruptsTheProgram) {
  Child run = attend("echo ready; exec sleep 100");
  ASSERT_TRUE(run.wait_for_output("ready"));
  run.feed("\x03");
  EXPECT_THAT(run.finish(), Exits(128 + SIGINT));
}

TEST_P(Relay, CtrlZGivesTheShellItsTerminalAndFgTakesItBack) {
  write("program", R"(printf '\033[?1000hready\n'; read line; echo "got $line")");
  Child shell = start_shell();
  shell.feed("attend '. ./program'\n");
  ASSERT_TRUE(shell.wait_for_output("ready"));
  shell.feed("\x1a");
  ASSERT_TRUE(shell.wait_for_output("\x1b[?1000l") && shell.wait_for_output("Stopped"));
  shell.feed("fg\n");
  ASSERT_TRUE(shell.wait_for_output("\x1b[?1000h"));
  shell.feed("more\r");
  ASSERT_TRUE(shell.wait_for_output("got more") && shell.wait_for_output("prompt> "));
}

TEST_P(Relay, ARunInTheBackgroundLeavesTheKeysToTheShell) {
  write("program", R"(echo ready; read line; echo "got $line")");
  Child shell = start_shell();
  shell.feed(shell_words(attended({"sh", "program"})) + " &\n");
  ASSERT_TRUE(shell.wait_for_output("ready"));
  shell.feed("echo $((6 * 7))\n");
  ASSERT_TRUE(shell.wait_for_output("42"));
  shell.feed("fg\nmore\n");
  ASSERT_TRUE(shell.wait_for_output("got more"));
}

TEST_P(Relay, TakesBackTheModesOfAProgramThatDies) {
  const Result result = attend(R"(printf '\033[?1049h\033[?25l\033[?1003h\033[>1uX'; kill -9 $$)").finish();
  EXPECT_EQ(result.exit_code, 128 + SIGKILL);
  EXPECT_THAT(result.out.substr(result.out.find('X')),
              AllOf(HasSubstr("\x1b[<1u\x1b[?1049l"), HasSubstr("\x1b[?25h"), HasSubstr("\x1b[?1003l")));
}

TEST_P(Relay, RestoresTheTerminalWhenBermIsKilled) {
  write("program", R"(echo $PPID > pid; printf '\033[?1003hready'; sleep 100)");
  const std::string run = shell_words(attended({"sh", "program"}));
  Child shell = start_on_terminal({"sh", "-c", "stty -g > before; " + run + "; read line; stty -g > after"});
  ASSERT_TRUE(shell.wait_for_output("ready"));
  kill(std::stoi(read("pid")), SIGKILL);
  ASSERT_TRUE(shell.wait_for_output("\x1b[?1003l"));
  shell.feed("\n");
  EXPECT_THAT(shell.finish(), Exits(0));
  EXPECT_EQ(read("after"), read("before"));
}

TEST_P(Relay, AHangUpReachesTheProgramsWholeJob) {
  Child run = attend("trap : HUP; sh -c 'trap \"exit 9\" HUP; echo ready; while :; do sleep 0.02; done'");
  ASSERT_TRUE(run.wait_for_output("ready"));
  run.signal(SIGHUP);
  EXPECT_THAT(run.finish(), Exits(9));
}

TEST_P(Relay, LeavesRedirectedStreamsAlone) {
  write("in", "one\ntwo\n");
  const std::string run = shell_words(attended({"sh", "-c", "cat; echo aside >&2"}));
  EXPECT_EQ(start_on_terminal({"sh", "-c", run + " < in > ../out"}).finish().out, "aside\r\n");
  EXPECT_EQ(read("../out"), "one\ntwo\n");
}

TEST_P(Relay, NamesWhatTheProgramLeftRunning) {
  Words line = attended({"sh", "-c", "sleep 100 & until grep -q sleep /proc/$!/comm; do :; done"});
  std::erase(line, "-q");
  EXPECT_THAT(start_on_terminal(line).finish(), Prints("ended what the program left running: sleep"));
}

TEST_P(Relay, WithNoStreamOnTheTerminalTheProgramCannotOpenIt) {
  const std::string run = shell_words(attended({"sh", "-c", "echo reached > /dev/tty"}));
  const Result result = start_on_terminal({"sh", "-c", run + " < /dev/null > ../out 2>&1"}).finish();
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(read("../out"), HasSubstr("No such device or address"));
}

}  // namespace
}  // namespace berm::test
