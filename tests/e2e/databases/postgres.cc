#include "tests/e2e/databases/postgres.h"

namespace berm::test {

void PostgresServer::SetUp() {
  DatabaseServerTest::SetUp();
  if (IsSkipped() || HasFatalFailure()) return;
  programs = plain_shell("ls -d /usr/lib/postgresql/*/bin | tail -n 1").answers();
  set_env("PATH", programs + ":/usr/bin:/bin");
  make_certificate();
  write("~/password", "dummy password");
  const std::string data = files() + "/data";
  ASSERT_THAT(plain({"initdb", "-N", "-U", "owner", "--auth-local=trust", "--auth-host=scram-sha-256",
                     "--pwfile", path("~/password"), data}),
              Exits(0));
  serve({"postgres",
         "-D",
         data,
         "-F",
         "-l",
         "-p",
         port,
         "-k",
         files(),
         "-h",
         "127.0.0.1",
         "-c",
         "shared_memory_type=mmap",
         "-c",
         "dynamic_shared_memory_type=mmap",
         "-c",
         "log_min_messages=fatal",
         "-c",
         "ssl_cert_file=" + files() + "/cert.pem",
         "-c",
         "ssl_key_file=" + files() + "/key.pem"});
  for (const auto& [name, value] : std::map<std::string, std::string>{{"PGHOST", "127.0.0.1"},
                                                                      {"PGPORT", port},
                                                                      {"PGUSER", "owner"},
                                                                      {"PGPASSWORD", "dummy password"},
                                                                      {"PGDATABASE", "shop"}})
    set_env(name, value);
  ASSERT_TRUE(wait_until([this] { return plain({"createdb", "shop"}).exit_code == 0; }));
  ask(R"(create table customers (id serial primary key, name text, email text);
         create table orders (id serial primary key, customer int references customers on delete cascade);
         create index on orders (customer);
         create table notes (id serial primary key, body text);
         insert into customers (name) select 'c' || n from generate_series(1, 2000) n;
         insert into orders (customer) select id from customers, generate_series(1, 2);
         insert into notes (body) select 'n' || n from generate_series(1, 10) n)");
}

std::string PostgresServer::ask(const std::string& sql) const {
  const Result result = plain(psql(sql) + Words{"-q", "-h", files()});
  EXPECT_THAT(result, Exits(0)) << sql;
  return result.answers();
}

std::string PostgresServer::contents() const {
  return ask(
      R"(select tablename, md5(query_to_xml(format('select * from %I order by 1', tablename), true, false, '')::text)
                from pg_tables where schemaname = 'public' order by 1)");
}

}  // namespace berm::test
