#pragma once

// The little of SQLite that the audit uses. Every failure is thrown as Error.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "policy/support/fd.h"

struct sqlite3;
struct sqlite3_stmt;

namespace berm {

// For one thread at a time.
class Database {
 public:
  Database(const std::string& directory, const std::string& name, bool create);

  void execute(const char* statements);

 private:
  friend class Statement;
  [[noreturn]] void fail() const;

  std::string path_;
  Fd directory_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// Parameters and columns both count from 0.
class Statement {
 public:
  Statement(Database& database, const char* text);

  // The bytes must outlive the next step().
  void bind_text(int index, std::string_view bytes);
  void bind_blob(int index, std::string_view bytes);
  void bind_number(int index, uint64_t value);

  // Whether there is a row. After the last one the statement can be run again.
  bool step();

  std::string_view bytes(int column) const;
  uint64_t number(int column) const;
  bool holds_number(int column) const;

 private:
  Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

}  // namespace berm
