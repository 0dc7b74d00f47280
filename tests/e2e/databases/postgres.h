#pragma once

#include "tests/e2e/databases/server.h"

namespace berm::test {

// The database `shop` has 2,000 customers, each with two orders that go with it, and 10 notes. Over TCP the
// server wants SCRAM, and offers TLS.
class PostgresServer : public DatabaseServerTest {
 protected:
  void SetUp() override;

  static Words psql(const std::string& sql) { return {"psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-c", sql}; }
  // Without berm.
  std::string ask(const std::string& sql) const;
  // Every table, its columns and a digest of its rows.
  std::string contents() const;
  void guard(Answer answer, const std::string& more = "", const std::string& meanwhile = "") {
    DatabaseServerTest::guard("postgres", answer, more, meanwhile);
  }

  std::string programs;  // the directory with initdb
};

}  // namespace berm::test
