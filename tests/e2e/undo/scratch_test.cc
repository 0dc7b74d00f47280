// What crosses the border of scratch, and what is lost inside it.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class UndoAndScratch : public EndToEnd {
 protected:
  UndoAndScratch() {
    write(".gitignore", "out\n");
    commit_workspace();
    make_directory(downloads());
  }

  // It is in /tmp, and so scratch.
  std::string downloads() const { return root() + "/downloads"; }

  void make_venv() const {
    write("venv/bin/tool", "#!/bin/sh\n", 0755);
    write("venv/lib/large", std::string(100'000, 'x'));
    make_symlink("lib", "venv/lib64");
    make_directory("venv/include");
    ASSERT_THAT(plain_shell("ln venv/bin/tool venv/bin/twin; touch -d 2001-02-03 venv/bin/tool"), Succeeds());
  }
  std::string times() const { return plain_shell("find venv -type f -printf '%p %T@ %n\\n' | sort").out; }
};
BERM_SUITE(UndoAndScratch, with_each_user(both_modes()));

TEST_P(UndoAndScratch, MovesBackADirectoryThatWasCopiedOut) {
  make_venv();
  const auto before = tree();
  const std::string times_before = times();
  ASSERT_THAT(run_shell("mv venv venv.old && echo x >> venv.old/bin/tool && rm venv.old/lib/large"),
              AllOf(Succeeds(), Not(Says("gone for good"))));
  const auto after = tree();
  const Result undone = berm({"undo"});
  EXPECT_THAT(undone, AllOf(Succeeds(), Prints("moved     venv.old/bin/tool -> venv/bin/tool")));
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(times(), times_before);
  EXPECT_THAT(berm({"undo"}), AllOf(Succeeds(), Says("nothing to undo")));
  EXPECT_THAT(berm({"undo", undone.err.substr(undone.err.rfind("`berm undo ") + 11, 8)}), Succeeds());
  EXPECT_EQ(tree(), after);
}

TEST_P(UndoAndScratch, DoesNotMixADirectoryWithItsSuccessor) {
  make_venv();
  const auto before = tree();
  ASSERT_THAT(run_shell("mv venv venv.old && mkdir -p venv/bin && echo new > venv/bin/tool"), Succeeds());
  const auto after = tree();
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("something new has taken its old place")));
  EXPECT_EQ(tree(), after);
  remove("venv");
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
}

TEST_P(UndoAndScratch, MovesBackFilesButRemovesTheRunsOwnAndMereCopies) {
  for (const char* name : {"/x.csv", "/over", "/linked", "/copied", "/folder/inner"})
    write(downloads() + name, name);
  write("over");
  ASSERT_THAT(plain({"ln", downloads() + "/linked", root() + "/twin"}), Succeeds());
  const auto before = tree();
  const auto outside = tree(downloads());
  ASSERT_THAT(run_shell("set -e; cd ../downloads; mv x.csv over linked folder/inner ../work; rmdir folder;"
                        "cp copied ../work; echo own > own; mv own ../work"),
              Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
  for (const auto& [name, description] : outside) {
    if (name != "folder") {
      EXPECT_EQ(tree(downloads())[name], description) << name;
    }
  }
  EXPECT_FALSE(exists(downloads() + "/own"));
}

TEST_P(UndoAndScratch, MovesBackToAnotherFileSystem) {
  const std::string other = plain({"mktemp", "-d", "-p", "/dev/shm"}).answers();
  ASSERT_THAT(other, StartsWith("/dev/shm/"));
  for (const char* name : {"/x.csv", "/over", "/tree/deep/a"}) write(other + name, name);
  write("over");
  const auto before = tree();
  const auto outside = tree(other);
  EXPECT_THAT(
      run({"sh", "-c",
           "mv $0/x.csv $0/tree . && python3 -c \"import shutil; shutil.move('$0/over', 'over')\"", other}),
      Succeeds());
  EXPECT_THAT(list(other), IsEmpty());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(tree(other), outside);
  remove(other);
}

TEST_P(UndoAndScratch, SaysWhatIsGoneForGood) {
  write("out/results.csv");
  write("packages/a/node_modules/b/node_modules/c");
  write("__pycache__/a.pyc");
  write("kept");
  EXPECT_THAT(run_shell("rm -rf out packages/a/node_modules __pycache__ kept; mkdir out"),
              Says("gone for good, since scratch is not kept: out/, packages/a/node_modules/\n"));
  EXPECT_THAT(berm({"diff", "--stat"}), Prints("deleted   out/  (gone for good"));
  EXPECT_THAT(berm({"undo", "--", "kept"}), Succeeds());
  EXPECT_THAT(berm({"undo", "--", "out/results.csv"}), Exits(1));
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("skipped   out/: gone for good")));
}

TEST_P(UndoAndScratch, NamesAFileLostFromAnOutputDirectoryButNotFromATools) {
  write("out/plots/first.png");
  write("out/kept");
  write("node_modules/a/index.js");
  EXPECT_THAT(run_shell("rm -r node_modules/a; echo x > out/new; rm out/new"), Not(Says("gone for good")));
  EXPECT_THAT(run({"rm", "out/plots/first.png"}), Says("is not kept: out/plots/first.png\n"));
}

TEST_P(UndoAndScratch, TellsARenameWithinScratchFromALoss) {
  make_venv();
  ASSERT_THAT(run({"mv", "venv", ".venv"}), AllOf(Succeeds(), Not(Says("gone for good"))));
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("venv/: renamed to .venv")));
}

TEST_P(UndoAndScratch, BringsBackTrackedFilesWhateverTheirDirectoryIsCalled) {
  write_files("src/venv/f", 3);
  write_files("test/fixtures/node_modules/f", 3);
  ASSERT_THAT(plain_shell("git add -A && git commit -qm more"), Succeeds());
  const auto before = tree();
  ASSERT_THAT(run({"rm", "-rf", "src", "test"}), AllOf(Succeeds(), Not(Says("gone for good"))));
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
}

}  // namespace
}  // namespace berm::test
