#include "tests/e2e/databases/server.h"

namespace berm::test {
namespace {

// The database `shop` has 2,000 customers, each with two orders that go with it, and 10 notes.
class Mysql : public DatabaseServerTest {
 protected:
  void SetUp() override {
    DatabaseServerTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    make_certificate();
    make_directory(files() + "/data");
    serve({"mariadbd", "--no-defaults", "--datadir=" + files() + "/data", "--skip-grant-tables",
           "--port=" + port, "--bind-address=127.0.0.1", "--socket=" + files() + "/socket",
           "--innodb-log-file-size=4M", "--innodb-flush-method=nosync", "--ssl-cert=" + files() + "/cert.pem",
           "--ssl-key=" + files() + "/key.pem"});
    ASSERT_THAT(plain({"mariadb", "--no-defaults", "-P", port, "-h127.0.0.1", "-e", R"(
        create database shop; use shop;
        create table customers (id int primary key, name text, email text) select seq id, 'c' name from seq_1_to_2000;
        create table orders (id serial, customer int, foreign key (customer) references customers (id) on delete cascade);
        insert into orders (customer) select id from customers, seq_1_to_2;
        create table notes engine = MyISAM select seq id from seq_1_to_10;
        create database shop_test; create table shop_test.notes select * from notes)"}),
                Exits(0));
    set_env("PORT", port);
  }

  // It goes on after an error.
  Words client(const std::string& sql, const Words& way = {"-h127.0.0.1"}) const {
    write("~/script", sql);
    return Words{"sh", "-c",  "exec \"$@\" < ~/script", "-", "mariadb", "--no-defaults", "-Nf", "-P",
                 port, "shop"} +
           way;
  }
  std::string contents() const {
    return plain(client("show tables; checksum table customers, orders, notes")).out;
  }
};
BERM_SUITE(Mysql, as_ordinary_user(sealed_only()));

TEST_P(Mysql, WhatWouldDestroyIsRefusedOnEveryWayIn) {
  guard("mysql", Answer::kNone);
  const std::string before = contents();
  for (const Words& way : {Words{"-h127.0.0.1", "--skip-ssl", "--compress"}, Words{"-h127.0.0.1", "--ssl"},
                           Words{"--protocol=socket", "-S", files() + "/socket"}}) {
    EXPECT_THAT(run(client("delete from notes;\nselect count(*) from notes;", way)),
                AllOf(Says("ERROR 1227 (42000) at line 1: berm: refused statement"),
                      Says("deletes 10 of 10 rows of notes"), Prints("10\n")));
  }
  const std::pair<const char*, const char*> kCases[] = {
      {"drop table if exists missing, `notes`", "drops the table notes, with 10 rows"},
      {"/*!40101 DROP */ /* it */ TABLE shop . notes", "drops the table notes"},
      {"create or replace table notes (n int)", "drops the table notes"},
      {"truncate notes", "truncates notes"},
      {"drop schema shop", "drops the database shop"},
      {"alter table customers add x int, drop column email", "drops the column email of customers"},
      {"update customers c set c.name = 'where' where id > 5", "updates 1,995 of 2,000 rows of customers"},
      {"delete from customers order by id limit 40", "deletes 80 of 4,000 rows of orders"},
      {"delete n from customers join notes as n using (id)", "deletes 10 of 10 rows of notes"},
      {"update notes, orders o set o.customer = 1", "rows of orders"},
      {"analyze delete from notes", "10 rows of notes"},
      {"execute immediate concat('dr', 'op table notes')", "cannot read"},
      {"call anything()", "cannot read"},
      {"create table if not exists notes (n int); drop table notes", "drops the table notes"},
      {"create temporary table notes (n int); drop table notes; drop table notes", "drops the table notes"},
      {"rename table notes to mine; drop table mine; rename table mine to notes", "drops the table mine"}};
  std::string script;
  for (const auto& [sql, loss] : kCases) script += sql + std::string(";\n");
  const Result result = run(client(script, {"-h127.0.0.1", "--comments"}));
  const std::vector<Json> events = statements();
  ASSERT_THAT(events, SizeIs(std::size(kCases))) << result;
  for (size_t at = 0; at < events.size(); ++at)
    EXPECT_THAT(events[at].at("message").get<std::string>(), HasSubstr(kCases[at].second))
        << kCases[at].first;
  EXPECT_EQ(contents(), before);

  guard("mysql", Answer::kYes);
  EXPECT_THAT(run(client("delete from notes; select row_count()")), AllOf(Succeeds(), Prints("10\n")));
  EXPECT_THAT(read("~/asked"), HasSubstr("deletes 10 of 10 rows of notes"));
}

TEST_P(Mysql, OrdinaryWorkIsAnsweredAsWithoutBerm) {
  write("rows", "1\n2\n3\n");
  const std::string work = R"(
    select count(*), repeat('x', 70000) from customers;
    update customers set email = 'a;b' where id < 20; select row_count();
    begin; delete from orders where id = 7; select row_count(); rollback;
    alter table customers add born date, add index (born); alter table customers drop index born, drop born;
    create table mine select seq n from seq_1_to_500; update mine set n = 0; delete from mine;
    load data local infile 'rows' into table mine; rename table mine to yours; select * from yours; drop table yours;
    create database own; use own; create table t (n int); use shop; drop database own;
    update customers set missing = 1 where wrong; delete from nowhere; delete frm notes; drop table if exists nowhere;
    create or replace table shop_test.notes (n int);
    update customers set email = null where id < 20;
  )";
  guard("mysql", Answer::kNo);
  const Result relayed = run(client(work), {"-q"}), direct = plain(client(work));
  EXPECT_THAT(direct, Prints("19\n1\n1\n2\n3\n"));
  EXPECT_EQ(relayed.out, direct.out);
  EXPECT_EQ(relayed.err, direct.err);
  EXPECT_EQ(read("~/asked"), "");
}

// PyMySQL sends only text, so this speaks the binary protocol through it.
TEST_P(Mysql, APreparedStatementIsCountedWithItsParameters) {
  guard("mysql", Answer::kNone);
  EXPECT_THAT(run(python(R"(
import os, pymysql, struct
db = pymysql.connect(host="127.0.0.1", port=int(os.environ["PORT"]), database="shop", autocommit=True)
db._execute_command(22, "update customers set email = ? where id <= ? and name = ?")
statement = db._read_packet().get_all_data()[1:5]
for _ in range(4): db._read_packet()
for types, last in (b"\1\xfd\0\3\0\xfd\0", 5), (b"\0", 500):
    db._execute_command(23, statement + b"\0\1\0\0\0\0" + types + b"\2'?" + struct.pack("<i", last) + b"\1c")
    try: print(db._read_query_result())
    except pymysql.Error as error: print(error)
)")),
              AllOf(Prints("5\n(1227"), Prints("updates 500 of 2,000 rows of customers")));
}

}  // namespace
}  // namespace berm::test
