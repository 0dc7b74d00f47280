// Stores that are short of room, damaged, or no longer beside their workspace.

#include <random>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class UndoStore : public EndToEnd {
 protected:
  std::string newest_run() const { return berm({"runs", "--json"}).out.substr(7, 8); }
  std::string store_of(const std::string& id) const { return state() + "/runs/" + id + "/undo"; }
  int kilobytes_in(const std::string& directory) const {
    return std::stoi(plain({"du", "-sk", directory}).out);
  }

  Words unshare() const { return {"unshare", uid() == 0 ? "-m" : "-rm", "sh", "-c"}; }
  bool can_mount() const { return plain(unshare() + Words{"mount -t tmpfs none ."}).exit_code == 0; }
  // Runs a script in a workspace that shares 4 MiB with berm's state. `guarded` runs a script under berm.
  Result on_small_disk(const std::string& script) const {
    make_directory("~/disk");
    return plain(
        unshare() +
        Words{"mount -t tmpfs -o size=4m none ~/disk && mkdir ~/disk/work && cd ~/disk/work || exit 99\n"
              "export BERM_STATE_DIR=~/disk/state\n"
              "guarded() { berm run -q --mode " +
              std::string(sealed() ? "sealed" : "preload") + " -- sh -c \"$1\"; }\n" + script});
  }
};
BERM_SUITE(UndoStore, both_modes());

TEST_P(UndoStore, KeepsNoCopyOfAnObjectThatGitHasJustWritten) {
  ASSERT_THAT(plain_shell("git init -q && head -c 2000000 /dev/urandom >large"), Succeeds());
  ASSERT_THAT(run({"git", "add", "large"}), Succeeds());
  EXPECT_LT(kilobytes_in(store_of(newest_run())), 500);
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_THAT(plain_shell("git ls-files; find .git -name 'tmp_*'; git fsck --no-dangling 2>/dev/null"),
              Answers(""));
}

TEST_P(UndoStore, KeepsOnlyTheLengthOfALargeFileThatIsAppendedTo) {
  const std::string log(17 << 20, 'x');
  write("log", log);
  ASSERT_THAT(run_shell("for i in 1 2 3 4 5 6; do echo $i >> log; done"), Succeeds());
  EXPECT_LT(kilobytes_in(state()), 1000);
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_TRUE(read("log") == log);

  ASSERT_THAT(run_shell("echo more >> log; echo all > log"), Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_TRUE(read("log") == log);
}

TEST_P(UndoStore, EvictsMiddleVersionsAndSaysSoButNeverAnotherWorkspacesOriginal) {
  write("small", "7 bytes");
  ASSERT_THAT(run({"rm", "small"}), Succeeds());
  const std::string first = newest_run();
  write("~/other/data", std::string(300'000, 'x'));
  change_directory("~/other");
  EXPECT_THAT(run_shell("for i in 1 2 3 4 5 6; do head -c 300000 /dev/urandom > data; done",
                        {"--set", "undo.max_size=1MB"}),
              AllOf(Succeeds(), Says("dropped middle versions of this run")));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_THAT(berm({"undo", first}), Succeeds());
  EXPECT_EQ(read("small"), "7 bytes");
}

TEST_P(UndoStore, MakesRoomOnADiskThatTheRunFilled) {
  if (!can_mount()) GTEST_SKIP() << "cannot mount a tmpfs in a namespace";
  EXPECT_THAT(on_small_disk(R"(
    head -c 1200000 /dev/urandom | tee ~/big > big
    guarded 'echo short > big; cat /dev/zero > junk'
    berm undo && cmp big ~/big && test ! -e junk || exit 1
    guarded 'cat /dev/zero > junk; rm junk && head -c 500000 /dev/zero > next')"),
              Succeeds());
}

// BERM_TEST_SEEDS=N tries more.
TEST_P(UndoStore, RestoresOrNamesEachFileHoweverTheDiskFills) {
  if (!can_mount()) GTEST_SKIP() << "cannot mount a tmpfs in a namespace";
  constexpr const char* kVerbs[] = {"rm -f $a",
                                    "echo short > $a",
                                    "head -c 700000 /dev/urandom > $a",
                                    "mv $a $b",
                                    "cat /dev/zero >> $a",
                                    "cp $a $b",
                                    "cat /dev/zero > junk",
                                    "rm -f junk"};
  const char* seeds = getenv("BERM_TEST_SEEDS");
  for (int seed = 0; seed < (seeds != nullptr ? std::stoi(seeds) : 4) && !HasFailure(); ++seed) {
    std::mt19937 random(2 * seed + sealed());
    std::string work;
    for (int i = 0; i < 8; ++i) {
      work += "a=f" + std::to_string(random() % 4);
      work += " b=f" + std::to_string(random() % 5);
      work += std::string("; ") + kVerbs[random() % std::size(kVerbs)] + "; ";
    }
    // An undo that somebody else's file leaves no room for names what it skips, and can be repeated.
    const Result result = on_small_disk(R"(
      for i in 0 1 2 3; do head -c $((i * i * 100000 + 10)) /dev/urandom > f$i; done
      rm -rf ~/before; cp -a . ~/before
      guarded ')" + work + "'\n" + (random() % 2 == 0 ? "cat /dev/zero > ../filler" : "") +
                                        R"(
      berm undo > ~/listing
      status=$?
      cat ~/listing
      for name in f0 f1 f2 f3 f4 junk; do
        if test -e $name -o -e ~/before/$name && ! cmp -s $name ~/before/$name; then
          test $status = 1 && grep -q "^skipped.* $name" ~/listing || exit 2
        fi
      done
      rm -f ../filler
      berm undo
      diff -r . ~/before)");
    EXPECT_THAT(result, Exits(0)) << "seed " << seed << ": " << work;
  }
}

TEST_P(UndoStore, StopsAtADamagedRecordRatherThanUndoTheRunBefore) {
  write_files("f", 2);
  ASSERT_THAT(run({"rm", "f1"}), Succeeds());
  ASSERT_THAT(run({"rm", "f2"}), Succeeds());
  const std::string id = newest_run();
  write(state() + "/runs/" + id + "/run.json", "");
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(125), Says("run " + id + " is damaged")));
  EXPECT_THAT(list(), IsEmpty());
  EXPECT_THAT(berm({"undo", id, "--force"}), Exits(1));
  EXPECT_THAT(list(), ElementsAre("f2"));
}

TEST_P(UndoStore, NamesADamagedJournalAndGivesWhatIsSoundByForce) {
  for (const char* harm : {"truncate -s $(($(stat -c %s $0) / 2)) $0", ": > $0", "rm $0"}) {
    write_files("f", 9);
    ASSERT_THAT(run_shell("rm f*"), Succeeds());
    ASSERT_THAT(plain({"sh", "-c", harm, store_of(newest_run()) + "/journal"}), Succeeds());
    EXPECT_THAT(berm({"undo"}), AllOf(Exits(125), Says("the journal of run"), Says("--force"))) << harm;
    EXPECT_THAT(list(), IsEmpty());
    EXPECT_THAT(berm({"undo", "--force"}), AllOf(Exits(1), Says("changes may be missing"))) << harm;
    EXPECT_EQ(exists("f1"), harm[0] == 't');
  }
}

TEST_P(UndoStore, RestoresNoVersionWithAFlippedByte) {
  write("large", std::string(200'000, 'x'));
  write("small");
  ASSERT_THAT(run_shell("echo x > large; rm small"), Succeeds());
  ASSERT_THAT(plain_shell("printf y | dd bs=1 seek=100000 conv=notrunc of=" + store_of(newest_run()) + "/1"),
              Succeeds());
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("large: its old version was evicted or is damaged")));
  EXPECT_EQ(read("large") + read("small"), "x\noriginal\n");
}

TEST_P(UndoStore, FindsAWorkspaceThatHasMovedOrSaysSo) {
  write("project/a");
  change_directory("project");
  ASSERT_THAT(run({"rm", "a"}), Succeeds());
  const std::string id = newest_run();
  change_directory(".");
  ASSERT_THAT(plain({"mv", "project", path("~/moved")}), Succeeds());
  EXPECT_THAT(berm({"undo", id, "--force"}), AllOf(Exits(125), Says("has moved")));
  change_directory("~/moved");
  EXPECT_THAT(berm({"diff", "--stat"}), Prints("deleted   a  "));
  EXPECT_THAT(berm({"undo", "--", "a"}), AllOf(Succeeds(), Says("has moved")));
  EXPECT_TRUE(exists("~/moved/a"));
  EXPECT_FALSE(exists("project"));
}

TEST_P(UndoStore, NamesTheLatestRunThatChangedSomething) {
  write_files("f", 2);
  ASSERT_THAT(run({"rm", "f1"}), Succeeds());
  const std::string first = newest_run();
  ASSERT_THAT(run({"rm", "f2"}), Succeeds());
  const std::string second = newest_run();
  ASSERT_THAT(run({"true"}), Succeeds());
  EXPECT_THAT(berm({"undo"}), AllOf(Succeeds(), Says("rm f2"), Says("`berm undo " + second + "`")));
  EXPECT_THAT(berm({"diff"}), Says("`berm diff " + second + "`"));
  EXPECT_THAT(list(), IsEmpty());
  ASSERT_THAT(berm({"undo", second}), Succeeds());
  EXPECT_THAT(berm({"undo"}), Says("`berm undo " + first + "`"));
}

TEST_P(UndoStore, ARunThatLeftEverythingAsItWasNamesTheOneBefore) {
  write("a");
  ASSERT_THAT(run({"rm", "a"}), Succeeds());
  const std::string first = newest_run();
  EXPECT_THAT(berm({"diff"}), Not(Says("the latest run")));
  ASSERT_THAT(run_shell("echo x > b; rm b"), Succeeds());
  EXPECT_THAT(berm({"diff"}), Says("`berm diff " + first + "`"));
  EXPECT_THAT(berm({"undo"}), Says("`berm undo " + first + "`"));
}

}  // namespace
}  // namespace berm::test
