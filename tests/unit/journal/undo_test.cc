// Undo on a tree that others have touched since.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "launcher/records/journal/line_diff.h"
#include "policy/support/error.h"
#include "policy/support/text.h"
#include "workbench.h"

namespace berm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Undoing : public testing::Test, public Workbench {};

TEST_F(Undoing, LeavesEachKindOfLaterChangeUnlessForced) {
  for (const char* name : {"edited", "disguised", "chmod", "removed", "remade", "touched", "calm"})
    write(name, "old");
  const Snapshot before = snapshot();
  begin();
  for (const char* name : {"edited", "disguised", "chmod", "removed", "touched", "calm", "added"})
    put(name, "new");
  erase("remade");
  end();
  write("edited", "mine");
  write("remade", "mine");
  write("added", "mine");
  remove("removed");
  ASSERT_EQ(plain_shell("cp -p disguised ../ref; printf NEW > disguised; touch -r ../ref disguised;"
                        "chmod 600 chmod; touch touched")
                .exit_code,
            0);
  const Snapshot mine = snapshot();

  const UndoReport first = undo();
  std::string expected;
  for (const char* name : {"added", "chmod", "disguised", "edited", "remade", "removed"}) {
    expected += name + std::string(": it changed after the run\n");
  }
  EXPECT_EQ(skipped(first), expected);
  EXPECT_EQ(read("edited") + read("disguised") + read("calm") + read("touched"), "mineNEWoldold");
  EXPECT_EQ(skipped(undo()), expected);

  const UndoReport forced = undo({.force = true});
  EXPECT_EQ(differences(before, snapshot()), "");
  undo({}, forced.id);
  undo({}, first.id);
  EXPECT_EQ(differences(mine, snapshot()), "");
}

TEST_F(Undoing, TakesBackTwoRunsNewestFirst) {
  write("dir/a", "0");
  const Snapshot before = snapshot(true);
  begin();
  put("dir/a", "1");
  put("dir/b", "1");
  end();
  const std::string older = run.id;
  begin();
  erase("dir/a");
  move("dir", "other");
  end();
  EXPECT_NE(skipped(undo({.dry_run = true}, older)), "");
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(skipped(undo({}, older)), "");
  EXPECT_EQ(read("dir/a"), "0");
  EXPECT_EQ(snapshot().size(), before.size());
}

TEST_F(Undoing, RestoresTheTimesOfDirectories) {
  write("gone/deep/a");
  write("stays/a");
  ASSERT_EQ(plain({"touch", "-d", "2001-02-03", ".", "gone", "gone/deep", "stays"}).exit_code, 0);
  const Snapshot before = snapshot(true);
  begin();
  for (const char* name : {"gone/deep/a", "gone/deep", "gone", "stays/a"}) ASSERT_EQ(erase(name), 0);
  end();
  undo();
  EXPECT_EQ(differences(before, snapshot(true)), "");
}

TEST_F(Undoing, FollowsNoSymlinkWhoeverPlantedIt) {
  write("dir/a");
  write("late/a");
  write("late/b");
  write("file");
  write("~/a", "outside");
  write("~/new", "outside");
  const auto outside = tree("~/");
  begin();
  erase("dir/a");
  erase("dir");
  symlink(home(), "dir");
  erase("file");
  symlink(path("~/a"), "file");
  put("late/a", "changed");
  put("late/new", "made");
  erase("late/b");
  end();
  remove("late");
  make_symlink(home(), "late");

  EXPECT_EQ(skipped(undo({.force = true})),
            "late/a: late is no longer a directory\nlate/b: late is no longer a directory\n");
  EXPECT_EQ(tree("~/"), outside);
  EXPECT_EQ(read("dir/a") + read("file"), "original\noriginal\n");
}

TEST_F(Undoing, WritesThroughNoHardLinkThatReplacedTheFile) {
  write("a", "old");
  write("~/precious", "outside");
  begin();
  put("a", "new");
  end();
  remove("a");
  ASSERT_EQ(::link(path("~/precious").c_str(), path("a").c_str()), 0);
  EXPECT_EQ(skipped(undo({.force = true})), "");
  EXPECT_EQ(read("a") + read("~/precious"), "oldoutside");
}

TEST_F(Undoing, RemovesNothingThatTheRunIsNotKnownToHaveMade) {
  begin();
  mkdir("package");
  put("package/code", "x");
  write("package/cache/scratch");
  mkdir("notes");
  let_settle("notes");
  end();
  write("notes/mine");
  const UndoReport report = undo();
  EXPECT_EQ(skipped(report), "notes: notes/mine was added or changed after the run\n");
  EXPECT_EQ(report.count(UndoItem::Result::kLeft), 1);
  EXPECT_EQ(skipped(undo({.force = true})), "");
  EXPECT_THAT(list("package"), ElementsAre("cache"));
  EXPECT_THAT(list("notes"), ElementsAre("mine"));
}

TEST_F(Undoing, KeepsToThePathsGivenWithTheirParentsAndTheOtherEndOfAMove) {
  for (const char* name : {"dir/a", "dir/b", "from", "other", "untouched"}) write(name, name);
  begin();
  for (const char* name : {"dir/a", "dir/b", "dir", "other"}) erase(name);
  move("from", "to");
  end();
  EXPECT_THAT(
      [&] {
        undo({.paths = {path("other"), path("untouched")}});
      },
      ThrowsMessage<Error>(HasSubstr("did not change untouched")));
  EXPECT_EQ(skipped(undo({.paths = {path("dir/a"), path("from")}})), "");
  EXPECT_THAT(list(), ElementsAre("dir", "from", "untouched"));
  EXPECT_THAT(list("dir"), ElementsAre("a"));
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(read("dir/b") + read("other"), "dir/bother");
}

TEST_F(Undoing, LeavesBothEndsOfAMoveIfEitherChanged) {
  write("a", "old");
  begin();
  move("a", "b");
  end();
  write("a", "mine");
  EXPECT_THAT(skipped(undo()), HasSubstr("a: it changed after the run"));
  EXPECT_EQ(read("a") + read("b"), "mineold");
}

TEST_F(Undoing, BringsBackARemovedParentOnlyByForce) {
  write("dir/a");
  begin();
  erase("dir/a");
  end();
  remove("dir");
  EXPECT_EQ(skipped(undo()), "dir/a: dir was removed after the run\n");
  EXPECT_EQ(skipped(undo({.force = true})), "");
  EXPECT_EQ(read("dir/a"), "original\n");
}

TEST_F(Undoing, IsRefusedWhileAnotherUndoOfTheRunIsAtWork) {
  begin();
  put("a", "x");
  end();
  bool tried = false;
  undo({.progress = [&](size_t, size_t) {
    tried = true;
    EXPECT_THAT([&] { undo(); }, ThrowsMessage<Error>(HasSubstr("another berm")));
  }});
  EXPECT_TRUE(tried);
}

TEST_F(Undoing, GoesOnWithoutAJournalOfItsOwnButOverwritesNoLaterEdit) {
  write("a", "old");
  write("b", "old");
  begin();
  put("a", "new");
  put("b", "new");
  end();
  write("b", "mine");
  // Room for the restored files, and not for the undo's record.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{10, usual.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const UndoReport report = undo({.force = true});
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("cannot be wholly taken back")));
  EXPECT_THAT(skipped(report), HasSubstr("b: its present version cannot be kept"));
  EXPECT_EQ(read("a") + read("b"), "oldmine");
}

// btrfs numbers its devices anew at each mount.
TEST_F(Undoing, KnowsAFilesOtherNameOnADeviceWithAnotherNumber) {
  write("g1", "old");
  ASSERT_EQ(::link(path("g1").c_str(), path("g2").c_str()), 0);
  if (observe({.name = path("g1")})->identity.born_ns == 0)
    GTEST_SKIP() << "the file system has no times of birth";
  begin();
  put("g1", " and new", true);
  erase("g1");
  kill();
  const std::string journal = read(store() + "/journal");
  std::string renumbered = journal_header();
  for (std::string_view rest = std::string_view(journal).substr(renumbered.size());
       auto entry = take_entry(rest);) {
    ++entry->state.identity.device;
    append_entry(renumbered, *entry);
  }
  write(store() + "/journal", renumbered);
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(read("g1") + read("g2"), "oldold");
}

TEST(LineDiffs, AreUnified) {
  EXPECT_EQ(diff_lines("a\n", "a\n").hunks, "");
  EXPECT_EQ(diff_lines("", "a\n").hunks, "@@ -0,0 +1 @@\n+a\n");
  EXPECT_EQ(diff_lines("a\nb\n", "a\nb").hunks,
            "@@ -1,2 +1,2 @@\n a\n-b\n+b\n\\ No newline at end of file\n");
  EXPECT_EQ(diff_lines("x\n1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\n6\n7\ny\n").hunks,
            "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+y\n");
}

// The larger sizes are past the bound on the search.
TEST(LineDiffs, AreAppliedByGit) {
  const Sandbox sandbox;
  std::mt19937 random(1);
  const auto text = [&](size_t lines) {
    std::string all;
    for (size_t i = 0; i < lines; ++i) all += std::to_string(random() % 4) + "\n";
    return all;
  };
  for (const size_t lines : {3, 10, 40, 200, 1000, 50'000}) {
    const std::string before = text(lines);
    const std::string after = "first\n" + text(lines + random() % 5);
    sandbox.write("f", before);
    const Result applied =
        sandbox.plain({"git", "apply"}, "--- a/f\n+++ b/f\n" + diff_lines(before, after).hunks);
    ASSERT_EQ(applied.exit_code, 0) << applied;
    EXPECT_EQ(sandbox.read("f"), after);
  }
}

}  // namespace
}  // namespace berm::test
