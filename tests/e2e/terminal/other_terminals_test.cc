// Which terminals a sealed, attended run can open. The other terminal is one that the test has made.

#include "policy/support/text.h"
#include "tests/e2e/terminal/attended.h"

namespace berm::test {
namespace {

using Terminals = Attended;
BERM_SUITE(Terminals, with_each_user(sealed_only()));

// Prints what becomes of opening $1 for reading and for writing.
constexpr const char* kTry = R"(true 2> /dev/null < "$1" && printf read, || printf no,
                                true 2> /dev/null > "$1" && printf 'written;' || printf 'no;')";

TEST_P(Terminals, TheRealOneAndOthersAreOutOfReach) {
  write("try", kTry);
  // It is made by the variant's user, who may therefore open it.
  write("with_other.py",
        "import os, sys\n"
        "other = os.ttyname(os.openpty()[1])\n"
        "sys.exit(os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:] + [other]))\n");
  const Words with_other = {"python3", "with_other.py"};
  EXPECT_THAT(plain(with_other + wrapped({"sh", "try"})), Answers("read,written;"));
  for (const Words& shell : {Words{"sh"}, Words{"busybox", "sh"}}) {
    const Words run = attended(shell + Words{"try"});
    EXPECT_THAT(plain(with_other + run), Answers("no,no;"));
    EXPECT_THAT(start_on_terminal(with_other + run).finish(), Answers("no,no;"));
    EXPECT_THAT(start_on_terminal({"sh", "-c", shell_words(run) + " $(tty)"}).finish(), Answers("no,no;"));
  }
  EXPECT_THAT(berm({"log"}), Prints("is a terminal outside this run"));
}

TEST_P(Terminals, ItsOwnOpensByEveryName) {
  write("try", kTry);
  EXPECT_THAT(attend("for name in /dev/tty /dev/stdin; do sh try $name; busybox sh try $name; done").finish(),
              Answers("read,written;read,written;read,written;read,written;"));
}

TEST_P(Terminals, TheRunCanMakeMore) {
  write("more.py",
        "import fcntl, os, subprocess\n"
        "master, slave = os.openpty()\n"
        "TIOCGPTPEER = 0x5441\n"
        "os.write(fcntl.ioctl(master, TIOCGPTPEER, os.O_RDWR | os.O_NOCTTY), b'peer ')\n"
        "subprocess.run(['sh', '-c', 'echo named > ' + os.ttyname(slave)], check=True)\n"
        "with open(master) as lines: print(lines.readline())\n");
  EXPECT_THAT(start_on_terminal(attended({"python3", "more.py"})).finish(), Prints("peer named"));
  EXPECT_THAT(run({"python3", "more.py"}), Prints("peer named"));
}

}  // namespace
}  // namespace berm::test
