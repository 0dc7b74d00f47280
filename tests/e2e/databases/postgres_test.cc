#include "tests/e2e/databases/postgres.h"

namespace berm::test {
namespace {

using Postgres = PostgresServer;
BERM_SUITE(Postgres, as_ordinary_user(sealed_only()));

using PostgresInBothModes = PostgresServer;
BERM_SUITE(PostgresInBothModes, as_ordinary_user(both_modes()));

// Each statement as a query of its own, in one session.
Words session_of(const Words& statements) {
  Words command{"psql", "-XAt"};
  for (const std::string& each : statements) command.insert(command.end(), {"-c", each});
  return command;
}

TEST_P(PostgresInBothModes, EveryWayInIsRead) {
  guard(Answer::kNone);
  const std::string before = contents();
  for (const std::string& way :
       Words{"sslmode=disable", "sslmode=prefer", "sslmode=require host=localhost", "host=" + files()}) {
    EXPECT_THAT(
        run(session_of({"delete from customers where name <> 'a secret'", "select count(*) from customers"}) +
            Words{way}),
        AllOf(Says("ERROR:  berm: refused statement"), Says("deletes 2,000 of 2,000 rows of customers"),
              Says("deletes 4,000 of 4,000 rows of orders"), Prints("2000\n"), Not(Prints("DELETE"))))
        << way;
  }
  EXPECT_EQ(contents(), before);
  const Json event = statements().at(0);
  EXPECT_EQ((Json{event.at("database"), event.at("kind"), event.at("rows")}), (Json{"shop", "empty", 6000}));
  EXPECT_THAT(event.dump(), Not(HasSubstr("secret")));
}

TEST_P(Postgres, ALossIsJudgedByItsEffectHoweverItIsSpelled) {
  ask(R"(create function purge() returns int language sql as 'delete from notes; select 1';
         create view innocent as select purge();
         create table log (n int);
         create function wipe() returns trigger language plpgsql as 'begin truncate notes; return null; end';
         create trigger now after insert on log for each row when (new.n = 1) execute function wipe();
         create constraint trigger later after insert on log initially deferred for each row when (new.n = 2) execute function wipe();
         create procedure sweep() language plpgsql as 'begin delete from notes; commit; end')");
  guard(Answer::kNone);
  const std::string before = contents();
  const std::pair<const char*, const char*> kCases[] = {
      {"drop table notes", "drops the table notes, with 10 rows"},
      {"drop schema public cascade", "drops the table orders, with 4,000 rows"},
      {"truncate customers cascade", "truncates customers, with 2,000 rows"},
      {"truncate notes; insert into notes (id) values (1)", "truncates notes"},
      {"alter table notes alter body type varchar(9); truncate notes", "truncates notes"},
      {"alter table customers drop email", "drops the column email of customers"},
      {"alter table notes rename to mine; drop table mine", "drops the table notes"},
      {"update customers set name = null", "updates 2,000 of 2,000 rows of customers"},
      {"delete from customers where id <= 40", "deletes 80 of 4,000 rows of orders"},
      {"with gone as (delete from notes returning 1) select count(*) from gone",
       "deletes 10 of 10 rows of notes"},
      {"select purge()", "10 rows of notes"},
      {"table innocent", "10 rows of notes"},
      {"explain analyze delete from notes", "10 rows of notes"},
      {"prepare p as delete from notes; execute p", "10 rows of notes"},
      {"merge into notes using (select 1) s on true when matched then delete", "10 rows of notes"},
      {"do $$ begin execute 'dr' || 'op table notes'; end $$", "drops the table notes"},
      {"insert into log values (1)", "truncates notes"},
      {"insert into log values (2)", "truncates notes"},
      {"begin; delete from notes; commit; select 1", "10 rows of notes"},
      {"delete from notes; commit and chain", "10 rows of notes"},
      {"begin; savepoint a; delete from notes; savepoint b; rollback to b; end", "10 rows of notes"},
      {"set track_counts = off; delete from notes", "track_counts off"},
      {"call sweep()", "commits by itself"}};
  Words all;
  for (const auto& [sql, loss] : kCases) all.insert(all.end(), {sql, "select 'still usable'"});
  const Result result = run(session_of(all));
  const std::vector<Json> events = statements();
  ASSERT_THAT(events, SizeIs(std::size(kCases))) << result;
  for (size_t at = 0; at < events.size(); ++at)
    EXPECT_THAT(events[at].at("message").get<std::string>(), HasSubstr(kCases[at].second))
        << kCases[at].first;
  EXPECT_EQ(std::ranges::count(result.lines(), "still usable"), std::ssize(kCases));
  EXPECT_THAT(
      run_shell("psql -Xq postgres -c 'alter database shop rename to a_test' -c 'drop database a_test' "
                "-c 'alter database a_test rename to shop'"),
      Says("drops the database shop"));
  EXPECT_EQ(contents(), before);
}

TEST_P(Postgres, OrdinaryWorkNeverAsks) {
  ask("create table empty (n int)");
  ask("create database shop_test template shop");
  guard(Answer::kNo);
  write("work.sql", R"(
    select count(*) from customers;
    insert into notes (body) select 'x' from generate_series(1, 500);
    update customers set email = 'a' where id < 20;
    delete from orders where id = 7;
    alter table customers add born date, add token float default random();
    alter table customers alter name type varchar(80);
    alter table empty alter n type bigint;
    alter table customers drop born;
    create index concurrently by_name on customers (name);
    drop index by_name;
    vacuum full notes;
    create table mine as select * from customers;
    delete from mine; truncate mine; drop table mine;
    insert into empty select generate_series(1, 500); update empty set n = 0; delete from empty;
    insert into empty values (1), (2); truncate empty;
    begin isolation level serializable; update customers set name = null; rollback;
    begin; set transaction isolation level repeatable read; lock notes;
      savepoint a; update customers set name = null; rollback to a; insert into notes (body) values ('y'); commit;
    copy notes (body) from stdin;
copied
\.
    create database own template template0;
    \c own
    create table t as select generate_series(1, 500); truncate t;
    \c shop_test
    drop table customers cascade;
    \c shop
    drop database own;
    drop database shop_test;
  )");
  EXPECT_THAT(run_shell("psql -Xq -v ON_ERROR_STOP=1 -f work.sql && pg_dump -f /dev/null"), Succeeds());
  EXPECT_EQ(read("~/asked"), "");
  EXPECT_EQ(ask("select count(*) from notes"), "512");
}

TEST_P(Postgres, NoLockIsHeldWhileAPersonThinksAndAYesCarriesOn) {
  guard(Answer::kYes, "",
        "psql -XAt -c \"select count(*) from pg_locks join pg_class c on c.oid = relation where c.oid > "
        "16383\" >> ~/locks");
  EXPECT_THAT(
      run(session_of({"begin", "update customers set email = 'kept' where id = 1",
                      "alter table customers drop name", "insert into notes (body) values ('x') returning id",
                      "commit", "delete from notes"})),
      AllOf(Succeeds(), Prints("ALTER TABLE\n11\nINSERT 0 1\nCOMMIT\nDELETE 11\n")));
  EXPECT_EQ(ask("select * from customers where id = 1"), "1|kept");
  EXPECT_THAT(run(python(R"py(
import psycopg
with psycopg.connect() as db, db.pipeline():
    db.execute("update customers set email = %s", ["all"], prepare=True)
    db.execute("insert into notes (body) values (%s)", ["after"])
)py")),
              Succeeds());
  EXPECT_EQ(ask("select count(*) from customers where email = 'all'; select count(*) from notes"), "2000 1");
  EXPECT_EQ(read("~/locks"), "0\n0\n0\n");

  // The id that the client was given cannot be given again.
  const std::string unrepeatable =
      "psql -XAt -c begin -c 'insert into notes default values returning id' -c 'truncate orders' -c commit";
  EXPECT_THAT(run_shell(unrepeatable + "; psql -XAtc 'select count(*) from orders'; " + unrepeatable),
              AllOf(Says("Run it again"), Prints("ROLLBACK\n4000\n")));
  EXPECT_EQ(ask("select count(*) from orders"), "0");
  EXPECT_EQ(questions(), 4);
}

TEST_P(Postgres, AfterANoTheClientCanGoBackToItsSavepoint) {
  guard(Answer::kNo);
  EXPECT_THAT(run(python(R"(
import psycopg
with psycopg.connect() as db:
    db.execute("update notes set body = 'kept' where id = 1")
    try:
        with db.transaction():
            db.execute("delete from customers where id > %s", [0])
    except psycopg.errors.InsufficientPrivilege as error:
        print(error)
)")),
              AllOf(Exits(0), Prints("It was rejected")));
  EXPECT_EQ(ask("select body from notes where id = 1; select count(*) from customers"), "kept 2000");
}

TEST_P(Postgres, RowsAreABudgetAndTheAdviceWorksAsPrinted) {
  guard(Answer::kNone);
  const std::string sixty = "update customers set name = name where id <= 60";
  const Result result = run(session_of({sixty, sixty}));
  EXPECT_THAT(result, AllOf(Prints("UPDATE 60"), Says("databases.max_rows (100) has 40 left"),
                            Says("--database shop")));
  EXPECT_THAT(berm({"allow", "--database", "shop"}), Exits(0));
  EXPECT_THAT(run(psql("drop table notes")), Succeeds());
}

TEST_P(Postgres, WhatCannotBeReadIsAskedAboutOnce) {
  const std::string checked =
      "psql -XAt -c 'select 7' 'host=localhost sslmode=verify-full sslrootcert=" + files() + "/cert.pem'";
  guard(Answer::kNo);
  EXPECT_THAT(run_shell(checked), AllOf(Fails(), Refuses("TLS that the client checks")));
  guard(Answer::kYes);
  EXPECT_THAT(run_shell(checked + "; " + checked), Prints("7\n7\n"));
  EXPECT_EQ(questions(), 1);
  // Nothing shows beforehand that this client will check.
  write("checks.py",
        "import psycopg\nprint(psycopg.connect(host='localhost', sslmode='verify-full', sslrootcert='" +
            files() + "/cert.pem').execute('select 8').fetchone())");
  EXPECT_THAT(run_shell("/usr/bin/python3 checks.py; /usr/bin/python3 checks.py"),
              AllOf(Says("Try again"), Prints("(8,)")));
}

TEST_P(Postgres, EverydayFindsAServerByItsUrlAndLeavesOneThatTheRunMade) {
  unset_env("PGPORT");
  write(".env", "DATABASE_URL=\"postgresql://owner@localhost:" + port + "/shop\"\n");
  const Words everyday = {"-p", "everyday", "--set", "databases.on_destroy=deny"};
  EXPECT_THAT(run(psql("drop table notes") + Words{"-p", port}, everyday), Says("drops the table notes"));
  set_env("PGPORT", free_port());
  EXPECT_THAT(run_shell(R"(cd $TMPDIR; initdb -N -U owner -A trust data > /dev/null
                           pg_ctl -s -w -D data -l log -o '-F -k "" -h 127.0.0.1 -c dynamic_shared_memory_type=mmap' start
                           psql -X template1 -c 'drop database postgres' && echo dropped; pg_ctl -s -D data stop -m immediate)",
                        everyday),
              AllOf(Succeeds(), Prints("dropped")));
}

TEST_P(Postgres, AMessagePastTheLimitIsRefusedAtOnce) {
  guard(Answer::kNone);
  EXPECT_THAT(run(python(R"(
import os, psycopg
db = psycopg.connect(sslmode="disable")
os.set_blocking(db.fileno(), True)
os.write(db.fileno(), b"Q\x7f\0\0\0")
print(os.read(db.fileno(), 1000))
)")),
              Prints("longer than 64 MB"));
}

}  // namespace
}  // namespace berm::test
