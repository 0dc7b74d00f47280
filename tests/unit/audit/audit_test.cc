#include <sodium.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "launcher/records/audit/auditing.h"
#include "launcher/records/audit/command_spans.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/format.h"
#include "launcher/records/audit/output_file.h"
#include "launcher/records/audit/verify.h"
#include "launcher/records/audit/writer.h"
#include "policy/support/zeroed.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

// While it lives, no file can grow beyond 100 kB.
class SmallFiles {
 public:
  SmallFiles() {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit small{100'000, usual_.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~SmallFiles() { setrlimit(RLIMIT_FSIZE, &usual_); }

 private:
  rlimit usual_{};
};

// The run's directory has a longer path than SQLite takes by itself.
class Audit : public testing::Test, public Sandbox {
 protected:
  Audit() {
    const std::string name(200, 'd');
    run_ = {.id = "0123abcd", .directory = path(name + "/" + name + "/" + name), .agent = "sh", .user = "me"};
    make_directory(run_.directory);
  }

  void add(AuditWriter& writer, uint64_t count) {
    for (uint64_t i = 0; i < count; ++i)
      writer.add({.seq = ++seq_, .action = Act::kWrite, .path = "/a/file"}, 0, 0);
  }

  void record_whole_run(uint64_t events) {
    AuditWriter writer(run_, nullptr);
    writer.start();
    add(writer, events);
    run_.exit_code = 0;
  }

  std::string problem_after(const std::string& statements) {
    const std::string unguarded = "DROP TRIGGER no_update; DROP TRIGGER no_delete; " + statements;
    Database(run_.directory, kAuditFile, false).execute(unguarded.c_str());
    return verify_audit(run_).problem;
  }

  RunRecord run_;
  uint64_t seq_ = 0;
};

TEST_F(Audit, CopiesTheEventsOfARunThatCouldNotBegin) {
  Policy policy;
  policy.workspace = workspace();
  policy.audit.file = path("copy");
  const Zeroed<Ledger> ledger;
  Auditing audit(run_, policy, *ledger);
  audit.observe({.seq = 1, .action = Act::kWrite, .path = "/a/file"});
  audit.end();
  EXPECT_THAT(read("copy"), testing::HasSubstr("/a/file"));
}

TEST_F(Audit, GivesBackEveryFieldWithSecretsMasked) {
  const Event event{.seq = 1,
                    .time_ns = 1'000'001'000,
                    .pid = 7,
                    .program = "r\"m",
                    .command = 3,
                    .action = Act::kRename,
                    .path = "/a\n\xff",
                    .target = "/b'); DROP TABLE events; --",
                    .argv = {"x", "", "a\nb", "--password=abc"},
                    .path_class = PathClass::kGuarded,
                    .directory = true,
                    .verdict = Outcome::kRejected,
                    .rule = RuleKey::kApprovalAsk,
                    .reversible = true,
                    .error = EACCES,
                    .message = "no \\n",
                    .id = "h1",
                    .details = R"({"impact":2})"};
  AuditWriter(run_, nullptr).add(event, 4, 5);

  const auto stored = AuditReader(run_.directory).next();
  ASSERT_TRUE(stored);
  EXPECT_THAT(stored->argv, ElementsAre("x", "", "a\nb", "--password=***"));
  EXPECT_EQ(stored->files_used, 4U);
  EXPECT_EQ(stored->deletes_used, 5U);
  EXPECT_EQ(event_json(*stored, run_), event_json(event, run_));
  EXPECT_EQ(
      event_json(event, run_),
      R"({"seq":1,"time":"1970-01-01T00:00:01.000001Z","run":"0123abcd","agent":"sh","user":"me","pid":7,)"
      R"("program":"r\"m","command":3,"turn":0,"action":"rename","path":"/a\\n\\xff",)"
      R"("target":"/b'); DROP TABLE events; --","argv":["x","","a\\nb","--password=***"],"class":"guarded",)"
      R"("directory":true,"verdict":"rejected","rule":"approval.ask","reversible":true,"errno":13,)"
      R"("errno_name":"EACCES","message":"no \\n","id":"h1","impact":2})");
}

// Computed here from the words of docs/audit.md.
TEST_F(Audit, HashesAsDocumented) {
  const auto hash = [](const std::string& input) {
    std::string digest(32, '\0');
    crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                       reinterpret_cast<const unsigned char*>(input.data()), input.size(), nullptr, 0);
    return digest;
  };
  const auto number = [](size_t small) { return static_cast<char>(small) + std::string(7, '\0'); };
  record_whole_run(1);
  std::string input = hash("0123abcd") + number(1);
  for (int column = 0; column < 8; ++column) input += number(0);
  for (const std::string text : {"", "write", "/a/file", "", "", "", "allowed", "", "", "", ""})
    input += number(text.size()) + text;

  Database database(run_.directory, kAuditFile, false);
  Statement select(database, "SELECT events.hash, seal.hash FROM events, seal");
  ASSERT_TRUE(select.step());
  EXPECT_EQ(select.bytes(0), hash(input));
  EXPECT_EQ(select.bytes(1), hash(hash(input) + "end"));
}

TEST_F(Audit, DropsNothingWhenEventsOutrunTheWriter) {
  record_whole_run(60'000);
  const Verification result = verify_audit(run_);
  EXPECT_EQ(result.problem, "");
  EXPECT_EQ(result.events, 60'000U);
  EXPECT_TRUE(result.sealed);
}

TEST_F(Audit, IsReadableWhileItIsWritten) {
  AuditReader reader(run_.directory);
  EXPECT_FALSE(reader.next());
  AuditWriter writer(run_, nullptr);
  writer.start();
  for (int round = 0; round < 3; ++round) {
    add(writer, 1);
    EXPECT_TRUE(wait_until([&] { return reader.next().value_or(AuditEvent()).seq == seq_; }));
  }
  EXPECT_EQ(verify_audit(run_).problem, "");
  EXPECT_FALSE(verify_audit(run_).sealed);
}

TEST_F(Audit, RefusesCasualEdits) {
  record_whole_run(1);
  EXPECT_THROW(Database(run_.directory, kAuditFile, false).execute("DELETE FROM events"), Error);
  EXPECT_THROW(Database(run_.directory, kAuditFile, false).execute("UPDATE events SET pid = 1"), Error);
}

TEST_F(Audit, VerifyFindsEachKindOfTampering) {
  std::vector<std::pair<std::string, std::string>> cases = {
      {"", ""},
      {"DELETE FROM events WHERE seq = 1", "event 1 is missing"},
      {"DELETE FROM events WHERE seq = 3", "event 3 is missing"},
      {"DELETE FROM events WHERE seq = 5", "events are missing after event 4"},
      {"DELETE FROM events WHERE seq = 5; DELETE FROM seal",
       "the run ended, but the audit breaks off after event 4"},
      {"UPDATE events SET pid = '0 or so' WHERE seq = 2", "event 2 was changed"},
      {"UPDATE events SET action = 'writ', path = 'e/a/file' WHERE seq = 2", "event 2 was changed"},
      {"PRAGMA user_version = 0", "the audit is missing"}};
  for (const std::string column :
       {"time_ns",      "pid",     "command", "directory", "reversible", "errno", "files_used",
        "deletes_used", "program", "action",  "path",      "target",     "argv",  "class",
        "verdict",      "rule",    "message", "id",        "details",    "hash"})
    cases.emplace_back("UPDATE events SET " + column + " = 9 WHERE seq = 2", "event 2 was changed");
  for (const auto& [statements, problem] : cases) {
    seq_ = 0;
    record_whole_run(5);
    EXPECT_EQ(problem_after(statements), problem) << statements;
    remove(run_.directory + "/audit.db");
  }
}

TEST_F(Audit, VerifyFindsAnotherRunsAuditAndGarbage) {
  record_whole_run(2);
  run_.id = "another";
  EXPECT_EQ(verify_audit(run_).problem, "event 1 was changed");
  write(run_.directory + "/audit.db", std::string(8192, 'x'));
  EXPECT_THAT(verify_audit(run_).problem, HasSubstr("not a database"));
}

TEST_F(Audit, ANewerVersionIsRefused) {
  record_whole_run(1);
  EXPECT_THROW(problem_after("PRAGMA user_version = 2"), NewerAudit);
  EXPECT_THROW(AuditReader(run_.directory).next(), NewerAudit);
}

TEST_F(Audit, SaysWhenItCannotWriteAndCatchesUpAfterwards) {
  AuditWriter writer(run_, nullptr);
  writer.start();
  add(writer, 1);
  ASSERT_TRUE(wait_until([&] { return verify_audit(run_).events == 1; }));

  {
    const SmallFiles small;
    add(writer, 2000);
    ASSERT_TRUE(wait_until([&] { return writer.failure().has_value(); }));
  }

  EXPECT_TRUE(wait_until([&] { return !writer.failure(); }));
  writer.close();
  EXPECT_EQ(verify_audit(run_).events, 2001U);
  EXPECT_EQ(writer.dropped(), 0U);
}

TEST_F(Audit, ALastingFailureHoldsUpNobodyAndVerifyShowsTheLoss) {
  AuditWriter writer(run_, nullptr);
  writer.start();
  add(writer, 1);
  ASSERT_TRUE(wait_until([&] { return verify_audit(run_).events == 1; }));
  {
    const SmallFiles small;
    add(writer, 39'999);
    writer.close();
  }
  EXPECT_TRUE(writer.failure());
  EXPECT_GT(writer.dropped(), 0U);
  run_.exit_code = 0;
  EXPECT_THAT(verify_audit(run_).problem, HasSubstr("breaks off"));
}

TEST(CommandSpans, KeepOverlappingCommandsApartAndSplitTheAgentsOwnWork) {
  CommandSpans spans;
  std::vector<size_t> indexes;
  for (const uint64_t command : {0, 0, 1, 2, 1, 0}) indexes.push_back(spans.add({.command = command}));
  EXPECT_THAT(indexes, ElementsAre(0, 0, 1, 2, 1, 3));
  spans.add({.command = 1, .action = Act::kCommand, .argv = {"make"}, .details = R"({"exit_code":2})"});
  EXPECT_THAT(spans.all()[1].argv, ElementsAre("make"));
  EXPECT_EQ(spans.all()[1].exit_code, 2);
}

TEST(OutputFile, FollowsNoSymlinkThatAnAgentCouldHavePlanted) {
  const Sandbox box;
  box.write("~/precious");
  box.make_symlink(box.path("~/precious"), "name");
  box.make_symlink(box.home(), "away");
  box.make_directory("out");
  box.make_symlink("out", "near");

  OutputFile by_name(box.path("name"), box.workspace());
  EXPECT_THROW(by_name.open_to_append(), Error);
  by_name.replace("report");
  EXPECT_EQ(box.read("name"), "report");
  EXPECT_THROW(OutputFile(box.path("away/precious"), box.workspace()), Error);

  OutputFile later(box.path("near/precious"), box.workspace());
  later.check_writable();
  box.remove("out");
  later.replace("report");
  EXPECT_THAT(box.list("out"), ElementsAre("precious"));
  box.remove("out");
  box.make_symlink(box.home(), "out");
  EXPECT_THROW(later.replace("report"), Error);
  EXPECT_EQ(box.read("~/precious"), "original\n");
}

}  // namespace
}  // namespace berm::test
