#include "launcher/cli/report/page.h"
#include "policy/support/clock.h"
#include "policy/support/text.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Report : public testing::Test {
 protected:
  void add(Event event, uint64_t files_used = 0) {
    event.seq = digest_.events + 1;
    event.time_ns = event.seq * kMillisecond;
    digest_.add({std::move(event), files_used, 0});
  }
  std::string page() const { return report_page(run_, status_, digest_, changed_); }

  RunRecord run_{.id = "r1"};
  RunStatus status_;
  RunDigest digest_{"/w", 0, 100 * kSecond};
  ReportedFiles changed_;
};

TEST_F(Report, HostileTextStaysTextEverywhere) {
  const std::string evil = "\"'><evil>&";
  run_.agent = run_.user = run_.policy = run_.mode = evil;
  status_.operation = status_.workspace = status_.status = evil;
  changed_.remarks = {evil};
  changed_.add({evil, evil, {evil}}, "@" + evil + "\n" + evil + "\n");
  add({.action = Act::kWrite, .path = "/w/" + evil, .verdict = Outcome::kDenied, .message = evil});
  add({.command = 1, .action = Act::kExec, .argv = {evil}, .verdict = Outcome::kHeld, .id = evil});
  add({.action = Act::kConnect, .target = evil});
  add({.action = Act::kGrant, .message = evil});
  EXPECT_THAT(page(), AllOf(Not(HasSubstr("<evil")), HasSubstr("&quot;&#39;&gt;&lt;evil&gt;&amp;")));
}

TEST_F(Report, AHeldActionShowsItsAnswer) {
  add({.action = Act::kDelete, .path = "/w/a", .verdict = Outcome::kHeld, .id = "1"});
  add({.action = Act::kDelete, .path = "/w/b", .verdict = Outcome::kHeld, .id = "2"});
  add({.action = Act::kDelete, .path = "/w/a", .verdict = Outcome::kApproved, .id = "1"});
  ASSERT_THAT(digest_.approvals.entries, SizeIs(2));
  EXPECT_EQ(digest_.approvals.entries[0].verdict, Outcome::kApproved);
  EXPECT_EQ(digest_.approvals.entries[1].verdict, Outcome::kHeld);
}

TEST_F(Report, TheChartKeepsAPeakBetweenTwoPoints) {
  for (const uint64_t used : {1, 77, 0}) add({.action = Act::kCreate}, used);
  EXPECT_THAT(page(), HasSubstr("at most 77 used"));
}

TEST_F(Report, StaysSmallAtAHundredThousandEventsAndSaysWhatItLeavesOut) {
  const std::string patch = join(Words(1000, "@" + std::string(60, 'x')), "\n") + "\n";
  for (uint64_t i = 0; i < 100'000; ++i) {
    const std::string name = "file" + std::to_string(i);
    add({.command = i / 20 + 1,
         .action = i % 2 == 0 ? Act::kConnect : Act::kWrite,
         .target = name,
         .argv = i == 99'999 ? Words{"the-last-command"} : Words(),
         .verdict = i < 1000 || i == 99'999 ? Outcome::kDenied : Outcome::kAllowed,
         .message = name});
    if (i < 5000) changed_.add({name, "added"}, patch);
  }
  const std::string html = page();
  EXPECT_LT(html.size(), 5'000'000U);
  for (const char* text : {"4500 quieter rows", "4500 paths", "600 lines", "49500 connections", "501 events",
                           "the-last-command"})
    EXPECT_NE(html.find(text), std::string::npos) << text;
}

}  // namespace
}  // namespace berm::test
