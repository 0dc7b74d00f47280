// berm diff, runs, gc and run --dry-run, and the `undo` keys.

#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Journal = EndToEnd;
BERM_SUITE(Journal, both_modes());

TEST_P(Journal, DiffShowsPatchesAndWhatDeservesALook) {
  for (const char* name : {"edited", "deleted", "emptied", "moved", "touched", "Makefile"}) write(name);
  write("image", std::string("\0\1", 2));
  ASSERT_THAT(
      run_shell(
          "echo more >> edited; rm deleted; : > emptied; mv moved there; touch touched; echo x >> image;"
          "echo 'all:' > Makefile; mkdir -p .github/workflows; printf 'on\\033[2J\\n' > "
          ".github/workflows/ci.yml;"
          "echo true > tool; chmod +x tool; echo x > passing; rm passing"),
      Succeeds());
  EXPECT_THAT(berm({"diff", "--stat"}).lines(),
              ElementsAre("added     .github/workflows/ci.yml  +1 -0  (new CI script)",
                          "modified  Makefile  +1 -1  (changed build script)", "deleted   deleted  +0 -1",
                          "modified  edited  +1 -0", "modified  emptied  +0 -1  (emptied)",
                          "modified  image  binary, 2 -> 4 bytes", "renamed   moved -> there",
                          "added     tool  +1 -0  (new executable)",
                          "8 files (1 deleted), 4 lines added, 3 removed"));
  const std::string patch = "--- a/edited\n+++ b/edited\n@@ -1 +1,2 @@\n original\n+more\n";
  EXPECT_THAT(berm({"diff"}), AllOf(Prints(patch), Prints("+on\\x1b[2J"), Not(Prints("\033"))));
  EXPECT_THAT(berm({"diff", "--raw"}), Prints("+on\033[2J"));
  EXPECT_THAT(berm({"diff", "--json", "--", "edited"}).lines(),
              ElementsAre(AllOf(HasSubstr(R"("status":"modified")"), HasSubstr(R"( original\n+more\n")"))));
  set_env("TERM", "xterm");
  EXPECT_THAT(start_on_terminal({"berm", "diff"}).finish(), Prints("\033[32m+more"));

  write("edited", "mine\n");
  EXPECT_THAT(berm({"diff", "--", "edited"}), Prints("changed again after the run"));
  ASSERT_THAT(berm({"undo"}), Exits(1));
  EXPECT_THAT(berm({"diff", "--", "tool"}), AllOf(Prints("+true"), Says("taken changes back")));
}

TEST_P(Journal, DiffGroupsByCommand) {
  write("a", "0\n");
  ASSERT_THAT(run_shell("sh -c 'echo 1 > a'; echo 2 > a; sh -c 'rm a; exit 3'; true"), Succeeds());
  EXPECT_THAT(
      berm({"diff", "--by-command"}).out,
      testing::ContainsRegex("command 1: sh -c 'echo 1 > a'.*-0\n\\+1\n.*the program itself.*-1\n\\+2\n.*"
                             "command 2: sh -c 'rm a; exit 3'.*deleted   a.*-2\n"));
}

TEST_P(Journal, DryRunListsAndRestoresScratchToo) {
  write("a");
  write("node_modules/b");
  write(root() + "/outside");
  const auto before = tree();
  const Result result =
      run_shell("echo x > a; rm -r node_modules; echo x > ../outside; echo x > /dev/null; cat a; exit 3",
                {"--dry-run", "-q"});
  EXPECT_THAT(result, AllOf(Exits(3), Prints("x"), Says("modified  a"), Says("deleted   node_modules/b")));
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(read(root() + "/outside"), "original\n");
  EXPECT_THAT(berm({"diff"}), Prints("+x"));
}

TEST_P(Journal, DryRunClosesTheNetworkButForWhatIsAllowed) {
  const Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  ASSERT_TRUE(bind(listener.get(), generic, length) == 0 && listen(listener.get(), 4) == 0 &&
              getsockname(listener.get(), generic, &length) == 0);
  const std::string port = std::to_string(ntohs(address.sin_port));
  const Words connect = {"bash", "-c", "true > /dev/tcp/127.0.0.1/" + port};
  EXPECT_THAT(run(connect), Succeeds());
  EXPECT_THAT(run(connect, {"--dry-run"}),
              AllOf(Fails(), Refuses("a dry run closes the network"), Says("network.only")));
  EXPECT_THAT(run(connect, {"--dry-run", "--set", "network.allow=127.0.0.1:" + port}), Succeeds());
}

TEST_P(Journal, DiffFollowsAnEditedFileThroughItsDirectorysRename) {
  write("src/a");
  ASSERT_THAT(run_shell("sed -i s/o/O/ src/a; mv src lib"), Succeeds());
  EXPECT_THAT(berm({"diff", "--stat"}).lines(),
              ElementsAre("renamed   src/a -> lib/a  +1 -1", StartsWith("1 file")));
}

TEST_P(Journal, DryRunNeedsTheJournal) {
  write("a");
  EXPECT_THAT(run({"rm", "a"}, {"--dry-run", "--set", "undo.enabled=false"}),
              AllOf(Exits(125), Says("undo.enabled")));
  EXPECT_THAT(run({"rm", "a"}, {"--dry-run", "--observe"}), Exits(125));
  EXPECT_TRUE(exists("a"));
}

TEST_P(Journal, CanBeTurnedOffOrMadeDurable) {
  write_files("f", 2);
  ASSERT_THAT(run({"rm", "f1"}, {"--set", "undo.enabled=false"}), Succeeds());
  EXPECT_THAT(berm({"log", "--json", "--action", "delete"}), Prints(R"("reversible":false)"));
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(125), Says("undo.enabled")));
  ASSERT_THAT(run({"rm", "f2"}, {"--set", "undo.sync=true"}), Succeeds());
  EXPECT_THAT(berm({"log", "--json", "--action", "delete"}), Prints(R"("reversible":true)"));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_THAT(list(), ElementsAre("f2"));
}

TEST_P(Journal, RefusesWhatDoesNotFitUnlessObserving) {
  policy("undo: {max_size: 100kB}");
  write("large", std::string(200'000, 'x'));
  write("small");
  EXPECT_THAT(run({"rm", "large", "small"}), AllOf(Exits(1), Refuses("undo.max_size")));
  EXPECT_THAT(list(), ElementsAre("large"));
  EXPECT_THAT(run({"rm", "large"}, {"--observe"}), Succeeds());
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("large: no copy could be kept")));
}

TEST_P(Journal, RefusesOnAFullDiskAndCanStillUndo) {
  const Words unshare = {"unshare", uid() == 0 ? "-m" : "-rm"};
  make_directory(state());
  const std::string mount = "mount -t tmpfs -o size=1m,mode=700 none \"$BERM_STATE_DIR\"";
  if (plain(unshare + Words{"sh", "-c", mount}).exit_code != 0)
    GTEST_SKIP() << "cannot mount a tmpfs in a namespace";
  write("fits", std::string(200'000, 'f'));
  write("too_large", std::string(2'000'000, 't'));
  write("small");
  const auto before = tree();
  const std::string script = mount + R"( || exit 99
    "$@"; ls
    cat /dev/zero > "$BERM_STATE_DIR/filler"
    berm undo)";
  const Result result = plain(unshare + Words{"sh", "-c", script, "sh"} +
                              wrapped({"sh", "-c", "rm fits too_large; echo x > small"}));
  EXPECT_THAT(result, AllOf(Exits(0), Refuses("No space left"), Prints("small\ntoo_large\n")));
  EXPECT_EQ(tree(), before);
}

TEST_P(Journal, GcLeavesALiveRunAloneAndLikeUndoIsRefusedInsideIt) {
  write("a");
  Child agent = start(wrapped(
      {"sh", "-c", "rm a; echo ready; read end; berm undo; env -u BERM_RUN berm gc --all; berm undo"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  EXPECT_THAT(berm({"undo", "--dry-run"}), AllOf(Exits(0), Prints("would restore")));
  EXPECT_THAT(berm({"diff"}), Prints("-original"));
  EXPECT_THAT(berm({"gc", "--all"}), Says("nothing to drop"));
  EXPECT_THAT(berm({"runs"}), Prints("running"));
  EXPECT_THAT(agent.finish(), AllOf(Exits(125), Says("`berm undo` works only outside"),
                                    Says("`berm gc` works only outside")));
  EXPECT_THAT(berm({"undo", "--to", ""}), Exits(125));
  EXPECT_THAT(berm({"undo", "--to", "9999"}), AllOf(Exits(125), Says("no event 9999")));
  EXPECT_FALSE(exists("a"));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_TRUE(exists("a"));
}

TEST_P(Journal, GcGoesByEachRunsOwnKeepThenBySize) {
  write_files("f", 2);
  ASSERT_THAT(run({"rm", "f1"}), Succeeds());
  ASSERT_THAT(run({"rm", "f2"}, {"--set", "undo.keep=1ms"}), Succeeds());
  EXPECT_THAT(berm({"runs", "--json"}).lines(),
              ElementsAre(HasSubstr(R"(["rm","f2"])"), HasSubstr(R"(["rm","f1"])")));
  EXPECT_THAT(berm({"gc", "--dry-run"}).lines(), ElementsAre(HasSubstr("rm f2")));
  EXPECT_THAT(berm({"gc"}).lines(), ElementsAre(AllOf(StartsWith("dropped run"), HasSubstr("rm f2"))));
  EXPECT_THAT(berm({"gc", "--set", "undo.max_size=1B"}).lines(),
              ElementsAre(StartsWith("dropped the old versions")));
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(125), Says("dropped")));
  EXPECT_THAT(berm({"log"}), Prints("f1"));
  EXPECT_THAT(berm({"gc", "--all"}), Succeeds());
  EXPECT_THAT(berm({"runs"}).lines(), IsEmpty());
}

}  // namespace
}  // namespace berm::test
