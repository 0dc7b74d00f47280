#include "launcher/records/status/status.h"

#include "launcher/cli/metrics/metrics.h"
#include "launcher/cli/metrics/server.h"
#include "policy/support/error.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Tallying : public testing::Test {
 protected:
  // What lies outside /w is scratch.
  static Target end(const std::string& path, bool exists = true) {
    return {.path = path,
            .kind = exists ? FileKind::kFile : FileKind::kAbsent,
            .match = {.path_class = path.starts_with("/w/") ? PathClass::kGuarded : PathClass::kScratch}};
  }
  void apply(Op op, const std::string& path) { tally_.changed({.op = op, .target = end(path)}, ++seq_); }
  void move(const std::string& from, const std::string& to, bool replaces) {
    tally_.changed({.op = Op::kRename, .target = end(from), .destination = end(to, replaces)}, ++seq_);
  }
  void refuse(const std::string& path, Outcome verdict = Outcome::kDenied) {
    tally_.observe({.seq = ++seq_,
                    .action = Act::kDelete,
                    .path = path,
                    .verdict = verdict,
                    .rule = RuleKey::kMaxDeletes,
                    .error = EDQUOT,
                    .message = "refused " + path});
  }
  RunStatus status(uint64_t after = 0) const {
    return status_of({.id = "r1", .command = {"sh"}}, tally_, after);
  }

  Tally tally_{"/w"};
  uint64_t seq_ = 0;
};

TEST_F(Tallying, EachWayOfSavingAFileCountsOnce) {
  apply(Op::kCreate, "/w/a.tmp");
  move("/w/a.tmp", "/w/a", true);
  move("/w/b", "/w/b~", false);
  apply(Op::kCreate, "/w/b");
  apply(Op::kDelete, "/w/b~");
  move("/tmp/x", "/w/c", true);
  apply(Op::kWrite, "/w/c");
  EXPECT_THAT(status().affected_files, ElementsAre("a", "b", "c"));
  EXPECT_EQ(status().files_touched, 3U);
}

TEST_F(Tallying, ARenameCountsOnceAndAPassingFileNotAtAll) {
  move("/w/old", "/w/middle", false);
  move("/w/middle", "/w/new", false);
  apply(Op::kCreate, "/w/lock");
  apply(Op::kDelete, "/w/lock");
  EXPECT_THAT(status().affected_files, ElementsAre("new", "old"));
  EXPECT_EQ(status().files_touched, 1U);
}

TEST_F(Tallying, TellsWhatCameAfterAnEvent) {
  apply(Op::kWrite, "/w/a");
  apply(Op::kWrite, "/w/b");
  refuse("/w/c");
  apply(Op::kWrite, "/w/b");
  EXPECT_THAT(status(3).affected_files, ElementsAre("b"));
  EXPECT_THAT(status(3).denied, IsEmpty());
  EXPECT_THAT(status(2).denied, SizeIs(1));
}

TEST_F(Tallying, StaysBoundedAndSaysSo) {
  for (size_t i = 0; i < ChangedFiles::kMaxFiles + 10; ++i) apply(Op::kDelete, "/w/" + std::to_string(i));
  tally_.observe(
      {.seq = ++seq_, .action = Act::kRead, .verdict = Outcome::kDenied, .rule = RuleKey::kPathDeny});
  for (int i = 0; i < 50; ++i) refuse("/w/" + std::to_string(i));
  refuse("/w/49");
  const RunStatus result = status();
  EXPECT_THAT(result.affected_files, SizeIs(Tally::kMaxListed));
  ASSERT_THAT(result.denied, SizeIs(Tally::kMaxDenials));
  EXPECT_EQ(result.denied.back().count, 2U);
  EXPECT_THAT(summary_lines(result, false),
              ElementsAre("100000 files or more changed",
                          HasSubstr("52 actions refused (filesystem.deny, budget.max_deletes)")));
  EXPECT_THAT(why_lines(result).front(), HasSubstr("31 more"));
}

TEST_F(Tallying, TheEndingFollowsFromTheExitCodeAndTheRefusals) {
  const auto ending = [&](std::optional<int> code, const std::string& reason = "") {
    RunStatus result = status();
    conclude(result, code, reason);
    EXPECT_EQ(status_json(parse_status(status_json(result))), status_json(result));
    return result.status + " " + result.error_type;
  };
  refuse("/w/a", Outcome::kWouldDeny);
  EXPECT_EQ(ending(0), "success ");
  EXPECT_EQ(ending(1), "failed exit_status");
  refuse("/w/a");
  EXPECT_EQ(ending(0), "success budget_exceeded");
  EXPECT_EQ(ending(1), "blocked budget_exceeded");
  EXPECT_EQ(ending(124, "too long"), "timeout timeout");
  EXPECT_EQ(ending(143, "told to"), "stopped stopped");
  EXPECT_EQ(ending(std::nullopt, "gone"), "killed killed");
}

TEST_F(Tallying, PythonsCacheIsNotWorthMentioning) {
  tally_.observe({.action = Act::kCreate,
                  .path = "/lib/__pycache__/a.pyc",
                  .verdict = Outcome::kDenied,
                  .error = EACCES});
  EXPECT_EQ(status().refusals, 0U);
  tally_.observe({.action = Act::kCreate, .path = "/lib/a.py", .verdict = Outcome::kDenied, .error = EACCES});
  EXPECT_EQ(status().refusals, 1U);
}

TEST(StoredStatus, IsRefusedIfDamagedOrNewer) {
  EXPECT_THAT([] { parse_status("{"); }, testing::ThrowsMessage<Error>(HasSubstr("damaged")));
  EXPECT_THAT([] { parse_status(R"({"version":2})"); }, testing::ThrowsMessage<Error>(HasSubstr("newer")));
}

TEST(MetricCounters, CountAHeldActionOnceAndAGrantNotAtAll) {
  Metrics metrics;
  metrics.count({.action = Act::kWatchdog, .rule = RuleKey::kBreaker});
  metrics.count({.action = Act::kGrant, .rule = RuleKey::kBudget});
  metrics.count({.action = Act::kDelete, .verdict = Outcome::kHeld, .rule = RuleKey::kMaxFiles, .id = "1"});
  metrics.count(
      {.action = Act::kDelete, .verdict = Outcome::kRejected, .rule = RuleKey::kMaxFiles, .id = "1"});
  metrics.count({.action = Act::kExec, .verdict = Outcome::kDenied, .rule = RuleKey::kBreaker});
  metrics.count({.action = Act::kExec, .verdict = Outcome::kWouldDeny, .rule = RuleKey::kCommandsDeny});
  EXPECT_THAT(metrics.exposition(),
              AllOf(HasSubstr("berm_budget_violations_total{rule=\"budget.max_files\"} 1\n"),
                    HasSubstr("berm_loops_total{rule=\"watchdog.breaker\"} 2\n"),
                    HasSubstr("berm_watchdog_trips_total{rule=\"watchdog.breaker\"} 1\n"),
                    HasSubstr("berm_rejected_commands_total{rule=\"watchdog.breaker\"} 1\n"),
                    HasSubstr("berm_decisions_total{action=\"delete\",verdict=\"held\"} 1\n"),
                    Not(HasSubstr("grant")), Not(HasSubstr("commands.deny"))));
}

TEST(MetricsAddress, DefaultsToPort9090AndStaysOnLoopback) {
  const auto parsed = [](const char* address) {
    const MetricsEndpoint endpoint = metrics_endpoint(address);
    return endpoint.host + " " + std::to_string(endpoint.port);
  };
  EXPECT_EQ(parsed("localhost"), "127.0.0.1 9090");
  EXPECT_EQ(parsed("[::1]"), "[::1] 9090");
  EXPECT_EQ(parsed(":81"), "127.0.0.1 81");
  EXPECT_EQ(parsed("81"), "127.0.0.1 81");
  EXPECT_EQ(parsed("127.0.0.2:81"), "127.0.0.2 81");
  for (const char* address : {"0.0.0.0:81", "[::]:81", "example.org", "127.0.0.1:x"})
    EXPECT_THROW(metrics_endpoint(address), Error) << address;
}

}  // namespace
}  // namespace berm::test
