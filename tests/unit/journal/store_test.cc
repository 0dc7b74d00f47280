// What is kept, how, and what happens when it does not fit.

#include <sys/mman.h>
#include <unistd.h>

#include "launcher/records/journal/history.h"
#include "launcher/records/journal/retention.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "workbench.h"

namespace berm::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string large(char letter) {
  std::string text(100'000, letter);
  return text;
}

class Keeping : public testing::Test, public Workbench {
 protected:
  uint64_t links_of(const std::string& name) const {
    return observe({.name = path(name)}).value_or(FileState()).links;
  }

  std::vector<Version::Form> forms() const {
    const Chapter chapter(run, run.workspace);
    std::vector<Version::Form> all;
    for (const Item& item : chapter.items) {
      const Entry entry = chapter.entry_at(item.offset);
      if (entry.step == Step::kWrite || entry.step == Step::kDelete) all.push_back(entry.version.form);
    }
    return all;
  }
};

using Form = Version::Form;

TEST_F(Keeping, MakesNothingUntilTheFirstChange) {
  begin();
  end();
  EXPECT_THAT(list(run.directory), testing::ElementsAre("run.json"));
  EXPECT_THAT(undo().items, testing::IsEmpty());
}

TEST_F(Keeping, LinksOnlyAFileThatNobodyCanStillWrite) {
  for (const char* name : {"alone", "open", "mapped", "twice"}) write(name, large('o'));
  write("small");
  write("empty", "");
  ASSERT_EQ(::link(path("twice").c_str(), path("other").c_str()), 0);
  const Fd writer(open(path("open").c_str(), O_WRONLY));
  void* mapping = mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, Fd(open(path("mapped").c_str(), O_RDWR)).get(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  const Snapshot before = snapshot();

  begin();
  for (const char* name : {"alone", "open", "mapped", "twice", "small", "empty"}) ASSERT_EQ(erase(name), 0);
  ASSERT_TRUE(write_all(writer.get(), "late"));
  *static_cast<char*>(mapping) = '!';
  munmap(mapping, 1);
  end();
  EXPECT_THAT(forms(), testing::ElementsAre(Form::kLinked, Form::kCopied, Form::kCopied, Form::kCopied,
                                            Form::kPacked, Form::kNone));
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(differences(before, snapshot()), "");
}

TEST_F(Keeping, SharesNoFileWithTheWorkspaceAfterADeleteThatDidNotHappen) {
  write("a", large('a'));
  begin();
  EXPECT_EQ(change(Op::kDelete, "a", "", [&] { return links_of("a") == 2 ? rmdir(path("a").c_str()) : 0; }),
            ENOTDIR);
  EXPECT_EQ(links_of("a"), 1);
  never_happens = true;
  erase("a");
  EXPECT_EQ(links_of("a"), 2);
  end();
  EXPECT_EQ(links_of("a"), 1);

  begin();
  never_happens = true;
  erase("a");
  kill();
  EXPECT_THAT(undo().items, testing::IsEmpty());
  EXPECT_EQ(links_of("a"), 1);
  EXPECT_EQ(read("a"), large('a'));
}

TEST_F(Keeping, KeepsOnceForACommandButEachOfTheAgentsOwnEdits) {
  write("a", "0");
  begin();
  command = 1;
  put("a", "1");
  put("a", "2");
  command = 0;
  put("a", "3");
  put("a", "4");
  end();
  EXPECT_THAT(forms(), testing::ElementsAre(Form::kPacked, Form::kNone, Form::kPacked, Form::kPacked));
  EXPECT_THAT(skipped(undo({.to = 2})), HasSubstr("a: no copy was kept at that point"));
  EXPECT_EQ(read("a"), "4");
  undo({.to = 4});
  EXPECT_EQ(read("a"), "3");
}

TEST_F(Keeping, DoesNotCopyAnUnchangedFileAgain) {
  write("a", large('a'));
  let_settle("a");
  begin();
  for (int i = 0; i < 5; ++i) change(Op::kWrite, "a", "", [] { return 0; });
  put("a", "new");
  end();
  EXPECT_THAT(list(store()), testing::ElementsAre("1", "journal"));
  undo({.to = 6});
  EXPECT_EQ(read("a"), large('a'));
}

TEST_F(Keeping, KeepsHolesAsHoles) {
  constexpr off_t kSize = off_t{8} << 30;
  write("sparse", "start");
  ASSERT_EQ(truncate(path("sparse").c_str(), kSize), 0);
  begin({.max_size = 1'000'000});
  ASSERT_EQ(put("sparse", "x"), 0);
  end();
  EXPECT_EQ(skipped(undo()), "");
  struct stat status {};
  ASSERT_EQ(stat(path("sparse").c_str(), &status), 0);
  EXPECT_EQ(status.st_size, kSize);
  EXPECT_LT(status.st_blocks, 10'000);
  EXPECT_EQ(read_file(path("sparse"), 6), std::string("start\0", 6));
}

TEST_F(Keeping, EvictsMiddleVersionsThenEndedRunsAndOnlyThenRefuses) {
  for (const char* name : {"a", "b", "c", "d", "old"}) write(name, large(name[0]));
  begin();
  erase("old");
  end();
  const RunRecord earlier = run;
  const Snapshot before = snapshot();

  begin({.max_size = 350'000});
  ASSERT_EQ(put("a", large('1')), 0);
  ASSERT_EQ(put("a", large('2')), 0);
  ASSERT_EQ(put("a", large('3')), 0);
  EXPECT_THAT(list(store()), testing::ElementsAre("1", "3.middle", "journal"));
  ASSERT_EQ(erase("b"), 0);
  EXPECT_GT(store_size(earlier), 0);
  ASSERT_EQ(erase("c"), 0);
  EXPECT_EQ(store_size(earlier), 0);
  EXPECT_THAT(list(store()), testing::ElementsAre("1", "4", "5", "journal"));
  EXPECT_EQ(erase("d"), EDQUOT);
  EXPECT_EQ(put("new", "needs nothing kept"), 0);
  end();

  EXPECT_THAT([&] { undo({}, earlier.id); }, ThrowsMessage<Error>(HasSubstr("have been dropped")));
  EXPECT_THAT(skipped(undo({.to = 2, .dry_run = true})), HasSubstr("a: its old version was evicted"));
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(differences(before, snapshot()), "");
}

TEST_F(Keeping, EvictsNothingForAFileThatCouldNeverFit) {
  write("old");
  write("huge", large('h'));
  begin();
  erase("old");
  end();
  const RunRecord earlier = run;
  begin({.max_size = 50'000});
  EXPECT_EQ(erase("huge"), EDQUOT);
  EXPECT_GT(store_size(earlier), 0);
}

TEST_F(Keeping, SweepsExpiredVersionsOnceADay) {
  write("a");
  begin();
  erase("a");
  end();
  const RunRecord expired = run;
  const std::string record = run.directory + "/run.json";
  ASSERT_EQ(plain({"sed", "-i", "s/\"keep_ns\":[0-9]*/\"keep_ns\":0/", record}).exit_code, 0);
  begin();
  put("b", "new");
  end();

  write(state() + "/swept");
  sweep_daily(run, UINT64_MAX);
  EXPECT_GT(store_size(expired), 0);
  ASSERT_EQ(plain({"touch", "-d", "2 days ago", state() + "/swept"}).exit_code, 0);
  sweep_daily(run, UINT64_MAX);
  EXPECT_EQ(store_size(expired), 0);
  EXPECT_GT(store_size(run), 0);
}

TEST_F(Keeping, ReadsAJournalThatIsCutOffAnywhere) {
  write("a", "old");
  begin();
  put("a", "new");
  end();
  const std::string journal = store() + "/journal";
  const std::string whole = read(journal);
  size_t most = 0;
  for (size_t size = 0; size <= whole.size(); ++size) {
    for (const size_t zeros : {0, 500}) {
      write(journal, whole.substr(0, size) + std::string(zeros, '\0'));
      const size_t items = Chapter(run, run.workspace).items.size();
      ASSERT_GE(items + zeros, most) << size;
      most = zeros == 0 ? items : most;
    }
  }
  EXPECT_EQ(most, 2);  // the write and its imprint
}

TEST_F(Keeping, RefusesADamagedOrNewerJournalAndADamagedVersion) {
  write("a", "old");
  begin();
  put("a", "new");
  end();
  const std::string journal = store() + "/journal";
  const std::string whole = read(journal);
  for (size_t at = journal_header().size(); at < whole.size() / 2; ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x10;
    write(journal, damaged);
    ASSERT_THAT([&] { undo(); }, ThrowsMessage<Error>(HasSubstr("is damaged"))) << at;
  }
  write(journal, "berm undo journal 3\n");
  EXPECT_THAT([&] { undo(); }, ThrowsMessage<Error>(HasSubstr("newer berm")));

  write(journal, whole);
  write(store() + "/1", "olx");
  EXPECT_THAT(skipped(undo()), HasSubstr("damaged"));
  EXPECT_EQ(read("a"), "new");
  write(store() + "/1", "old");
  EXPECT_EQ(skipped(undo()), "");
  EXPECT_EQ(read("a"), "old");
}

TEST(Remembering, IsBounded) {
  TouchedPaths touched;
  for (int i = 0; i < 100'000; ++i) touched.set("/work/file" + std::to_string(i), {}, true);
  EXPECT_LT(touched.all().size(), 60'000);
  EXPECT_GT(touched.take("/work").size(), 20'000);
  touched.set("/work/again", {.command = 7}, true);
  EXPECT_EQ(touched.find("/work/again", {}).command, 7);
}

}  // namespace
}  // namespace berm::test
