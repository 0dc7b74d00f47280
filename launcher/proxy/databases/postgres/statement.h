#pragma once

// What must be known of a statement before it runs. What it destroys is measured afterwards; see watch.h.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm::postgres {

struct Statement {
  // From kWrites to kRuns, each needs more watching than the one before.
  enum class Kind : uint8_t {
    kHarmless,  // runs none of the database's own code, or cannot be inside a transaction
    kReads,     // harmless unless a view, a policy or the like calls a function
    kWrites,    // INSERT, UPDATE, COPY FROM
    kDeletes,
    kAlters,  // ALTER TABLE, which may rewrite a table but never truncates one
    kRuns,    // anything else
    kBegin,
    kCommit,  // also PREPARE TRANSACTION
    kRollback,
    kSavepoint,
    kRelease,
    kRollbackTo,
    kDropDatabase,
    kUnreadable,
  };

  Kind kind = Kind::kRuns;
  std::string name;          // of a savepoint or a database, or what PREPARE prepares
  bool chains = false;       // AND CHAIN
  bool copies_in = false;    // COPY FROM STDIN
  bool deallocates = false;  // may drop every prepared statement
  bool hides_calls = false;  // makes something through which a plain read can call a function
  size_t begin = 0;          // in the query
  size_t end = 0;

  bool may_write() const { return kind >= Kind::kWrites && kind <= Kind::kRuns; }
};

// How far the server reads SQL as the parser does.
struct Dialect {
  bool is_newer = false;
  bool backslash_differs = false;  // it escapes in strings, or can be half of a character
};

// At least one.
std::vector<Statement> statements_in(std::string_view query, Dialect dialect);

// The major version of the server whose parser this is.
int parser_version();

}  // namespace berm::postgres
