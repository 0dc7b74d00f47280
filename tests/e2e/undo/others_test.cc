// Undo beside other writers: the user, another run, and whoever has a database open.

#include <random>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class UndoBesideOthers : public EndToEnd {
 protected:
  std::string newest_run() const { return berm({"runs", "--json"}).out.substr(7, 8); }

  // Has a shell run one command to its end.
  static void tell(Child& shell, const std::string& command) {
    shell.feed("sh -c '" + command + "'; /bin/echo over\n");
    ASSERT_TRUE(shell.wait_for_output("over\n"));
  }

  std::string query(const std::string& sql) const { return plain({"sqlite3", "app.db", sql}).answers(); }
  void make_database(const std::string& mode, bool leaves_log) const {
    for (const char* name : {"app.db", "app.db-wal", "app.db-shm", "app.db-journal"}) {
      if (exists(name)) remove(name);
    }
    plain({"sqlite3", "app.db",
           "pragma journal_mode=" + mode + "; create table t(n); insert into t values (1), (2)",
           leaves_log ? ".system kill -9 $PPID" : "select 1"});
  }
};
BERM_SUITE(UndoBesideOthers, both_modes());

TEST_P(UndoBesideOthers, NoticesAnEditMadeDuringTheRun) {
  for (const char* name : {"last", "between", "alone"}) write(name);
  Child agent = start(wrapped({"sh"}));
  tell(agent, "echo agent | tee -a last between alone");
  ASSERT_THAT(plain_shell("echo mine | tee -a last between"), Succeeds());
  tell(agent, "echo again >> between");
  agent.finish();
  EXPECT_THAT(berm({"diff", "--stat"}), Prints("last  +2 -0  (also changed by someone else)"));
  EXPECT_THAT(berm({"undo"}),
              AllOf(Exits(1), Prints("skipped   last: someone else changed it during the run"),
                    Prints("skipped   between"), Prints("restored  alone")));
  EXPECT_EQ(read("last") + read("between"), "original\nagent\nmine\noriginal\nagent\nmine\nagain\n");
  EXPECT_THAT(berm({"undo", "--force"}), Succeeds());
  EXPECT_EQ(read("last") + read("between"), "original\noriginal\n");
}

TEST_P(UndoBesideOthers, SaysWhichOfTwoOverlappingRunsToUndoFirst) {
  write("a");
  Child older = start(wrapped({"sh"}));
  tell(older, "true");
  const std::string last_writer = newest_run();
  Child newer = start(wrapped({"sh"}));
  tell(newer, "echo first >> a");
  const std::string first_writer = newest_run();
  tell(older, "echo second >> a");
  older.finish();
  newer.finish();
  EXPECT_THAT(berm({"undo", first_writer}), AllOf(Exits(1), Prints("undo run " + last_writer + " first")));
  EXPECT_THAT(berm({"undo", last_writer}), Succeeds());
  EXPECT_THAT(berm({"undo", first_writer}), Succeeds());
  EXPECT_EQ(read("a"), "original\n");
}

TEST_P(UndoBesideOthers, PlaysNoOldLogOverANewerDatabase) {
  make_database("wal", true);
  ASSERT_TRUE(exists("app.db-wal"));
  ASSERT_THAT(run({"sqlite3", "app.db", "select count(*) from t"}), Prints("2"));
  query("insert into t values (3), (4)");
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("skipped   app.db-wal")));
  EXPECT_EQ(query("select count(*) from t"), "4");
}

TEST_P(UndoBesideOthers, WaitsForWhoeverHasTheDatabaseOpen) {
  make_database("wal", false);
  Child server = start({"sqlite3", "app.db"});
  server.feed("insert into t values (3); select count(*) from t;\n");
  ASSERT_TRUE(server.wait_for_output("3"));
  ASSERT_THAT(run({"sqlite3", "app.db", "delete from t"}), Succeeds());
  for (const Words& options : {Words{}, Words{"--force"}})
    EXPECT_THAT(berm(Words{"undo"} + options), AllOf(Exits(1), Prints("has the database app.db open")));
  server.finish();
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(query("pragma integrity_check; select count(*) from t"), "ok 3");
}

// BERM_TEST_SEEDS=N tries more.
TEST_P(UndoBesideOthers, LeavesAnyDatabaseSoundAndWithEveryOutsideRow) {
  constexpr const char* kStatements[] = {"select * from t", "delete from t", "insert into t values (7)",
                                         "update t set n = 8; pragma wal_checkpoint(truncate)",
                                         "delete from t; vacuum"};
  const char* seeds = getenv("BERM_TEST_SEEDS");
  for (int seed = 0; seed < (seeds != nullptr ? std::stoi(seeds) : 8) && !HasFailure(); ++seed) {
    std::mt19937 random(2 * seed + sealed());
    const std::string mode = random() % 3 == 0 ? (random() % 2 == 0 ? "delete" : "persist") : "wal";
    const bool leaves_log = random() % 2 == 0, is_killed = random() % 3 == 0, is_shared = random() % 2 == 0;
    const bool adds_row = random() % 2 == 0, stays_open = is_shared && random() % 2 == 0;
    const std::string statement = kStatements[random() % std::size(kStatements)];
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << mode << ", " << statement << ", "
                                    << leaves_log << is_killed << is_shared << adds_row << stays_open);
    make_database(mode, leaves_log);
    Child other = start({"sqlite3", "app.db"});
    const auto ask = [&](const std::string& sql) {
      other.feed(sql + "; select 'over';\n");
      return other.wait_for_output("over");
    };
    ASSERT_TRUE(!is_shared || ask("select * from t"));
    run({"sqlite3", "app.db", statement, is_killed ? ".system kill -9 $PPID" : "select 1"});
    ASSERT_TRUE(!adds_row || ask("insert into t values (100)"));
    if (!stays_open) other.finish();

    const Result undone = berm({"undo"});
    if (stays_open) other.finish();
    EXPECT_EQ(query("pragma integrity_check; select count(*) from t where n = 100"),
              adds_row ? "ok 1" : "ok 0")
        << undone;
    if (undone.exit_code == 0) {
      EXPECT_EQ(query("select n from t where n < 100"), "1 2") << undone;
    } else {
      EXPECT_TRUE(adds_row || stays_open) << undone;
      EXPECT_THAT(undone, Prints("skipped   app.db"));
    }
  }
}

// As git 2.45 keeps them. Older ones cannot make such a repository, so its files are written here.
TEST_P(UndoBesideOthers, LeavesTheIndexOnceReftablesHaveMovedOn) {
  write(".git/HEAD", "ref: refs/heads/.invalid\n");
  for (const char* name : {"refs/heads", "objects/info/packs", "index", "reftable/tables.list"})
    write(std::string(".git/") + name);
  ASSERT_THAT(run_shell("echo staged > .git/index.lock && mv .git/index.lock .git/index"), Succeeds());
  write(".git/reftable/tables.list", "with a commit\n");
  EXPECT_THAT(berm({"undo"}), AllOf(Exits(1), Prints("skipped   .git/index: .git/reftable/tables.list")));
  EXPECT_EQ(read(".git/index"), "staged\n");
}

}  // namespace
}  // namespace berm::test
