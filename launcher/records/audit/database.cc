#include "launcher/records/audit/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

// SQLite resolves every link in a path and then refuses one over 512 bytes. This is its usual file system,
// but for taking a path as given, so that /proc/self/fd can stand for a directory of any length.
const char* literal_file_system() {
  static const char* const name = [] {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);  // takes a lock for each allocation
    static sqlite3_vfs literal = *sqlite3_vfs_find(nullptr);
    literal.zName = "literal";
    literal.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
      sqlite3_snprintf(size, full, "%s", path);
      return SQLITE_OK;
    };
    sqlite3_vfs_register(&literal, 0);
    return literal.zName;
  }();
  return name;
}

}  // namespace

Database::Database(const std::string& directory, const std::string& name, bool create)
    : path_(join_path(directory, name)),
      directory_(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      handle_(nullptr, sqlite3_close) {
  if (!directory_) throw_errno(escaped(directory));
  // A reader opens for writing too, or it could not clear away the write-ahead log's files after itself.
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(join_path(descriptor_path(directory_.get()), name).c_str(), &opened,
                                     flags, literal_file_system());
  handle_.reset(opened);
  if (result != SQLITE_OK) fail();
  sqlite3_busy_timeout(opened, kBusyTimeoutMs);
}

void Database::execute(const char* statements) {
  if (sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::fail() const {
  std::string text = escaped(path_) + ": " + escaped(sqlite3_errmsg(handle_.get()));
  const int code = sqlite3_errcode(handle_.get());
  const int cause = sqlite3_system_errno(handle_.get());
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) text += " (" + error_text(cause) + ")";
  throw Error(text);
}

Statement::Statement(Database& database, const char* text)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database.handle_.get(), text, -1, &prepared, nullptr) != SQLITE_OK) database.fail();
  handle_.reset(prepared);
}

void Statement::bind_text(int index, std::string_view bytes) {
  // A null pointer would bind NULL.
  if (sqlite3_bind_text64(handle_.get(), index + 1, bytes.empty() ? "" : bytes.data(), bytes.size(),
                          SQLITE_STATIC, SQLITE_UTF8) != SQLITE_OK)
    database_.fail();
}

void Statement::bind_blob(int index, std::string_view bytes) {
  if (sqlite3_bind_blob64(handle_.get(), index + 1, bytes.data(), bytes.size(), SQLITE_STATIC) != SQLITE_OK)
    database_.fail();
}

void Statement::bind_number(int index, uint64_t value) {
  if (sqlite3_bind_int64(handle_.get(), index + 1, static_cast<int64_t>(value)) != SQLITE_OK)
    database_.fail();
}

bool Statement::step() {
  if (sqlite3_step(handle_.get()) == SQLITE_ROW) return true;
  if (sqlite3_reset(handle_.get()) != SQLITE_OK) database_.fail();
  return false;
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

uint64_t Statement::number(int column) const { return sqlite3_column_int64(handle_.get(), column); }

bool Statement::holds_number(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_INTEGER;
}

}  // namespace berm
