// Undo of a run that is still going.

#include "launcher/records/journal/changes.h"
#include "policy/support/files.h"
#include "workbench.h"

namespace berm::test {
namespace {

using testing::ElementsAre;

class Live : public testing::Test, public Workbench {
 protected:
  std::vector<std::string> patches(const ChangeOptions& options) const {
    std::vector<std::string> all;
    for_each_change(run, options, [&](const ChangedFile& file) {
      all.push_back(file.patch.substr(file.patch.find("@@\n") + 3));
    });
    return all;
  }
};

TEST_F(Live, GoesBackToATurnWithWhatTheUserWroteBeforeItAndCanBeUndone) {
  write("a", "0");
  begin();
  put("a", "first");
  end_command();
  write("a", "mine");
  const uint64_t turn = checkpoint();
  put("a", "second");
  const UndoReport report = take_back({.to = turn});
  EXPECT_EQ(skipped(report) + read("a"), "mine");
  EXPECT_EQ(skipped(take_back({}, report.id)), "");
  EXPECT_EQ(read("a"), "second");
  EXPECT_EQ(skipped(take_back({})), "a: someone else changed it during the run\n");
  EXPECT_EQ(skipped(take_back({.force = true})), "");
  EXPECT_EQ(read("a"), "0");
}

TEST_F(Live, TakesBackOneCommandButNoFileThatAnotherHasChangedToo) {
  write("shared", "0");
  begin();
  command = 1;
  put("first", "1");
  put("shared", "1");
  command = 2;
  put("second", "2");
  put("shared", "2");
  command = 0;
  put("own", "0");
  EXPECT_EQ(skipped(take_back({.command = 1})), "shared: another command has changed it too\n");
  EXPECT_THAT(list(), ElementsAre("own", "second", "shared"));
  EXPECT_EQ(skipped(take_back({.command = 0})), "");
  EXPECT_THAT(list(), ElementsAre("second", "shared"));
}

TEST_F(Live, KeepsAnOpenFileAtACheckpointAndLeavesItWhileItIsOpen) {
  begin();
  Fd log;
  change(Op::kCreate, "log", "", [&] {
    log.reset(open(path("log").c_str(), O_WRONLY | O_CREAT, 0644));
    return 0;
  });
  ASSERT_TRUE(write_all(log.get(), "before"));
  const uint64_t turn = checkpoint();
  ASSERT_TRUE(write_all(log.get(), " after"));
  EXPECT_EQ(skipped(take_back({.to = turn})), "log: a process has it open for writing\n");
  log.reset();
  EXPECT_EQ(skipped(take_back({.to = turn})), "");
  EXPECT_EQ(read("log"), "before");
}

TEST_F(Live, ShowsTheChangesBetweenTwoEvents) {
  write("a", "0\n");
  begin();
  std::vector<uint64_t> turns;
  for (const char* text : {"1\n", "2\n", "3\n"}) {
    turns.push_back(checkpoint());
    put("a", text);
  }
  EXPECT_THAT(patches({.from = turns[1], .until = turns[2]}), ElementsAre("-1\n+2\n"));
  take_back({.to = turns[2]});
  EXPECT_THAT(patches({.from = turns[2]}), ElementsAre("-2\n+3\n"));
  EXPECT_THAT(patches({.from = turns[0], .undoable = true}), ElementsAre("-0\n+2\n"));
}

}  // namespace
}  // namespace berm::test
