#include "launcher/records/audit/format.h"

#include <endian.h>
#include <sodium.h>
#include <unistd.h>

#include <cerrno>

#include "launcher/base/events/secrets.h"
#include "policy/model/policy.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr uint64_t kVersion = 1;

enum Number { kSeq, kTime, kPid, kCommand, kDirectory, kReversible, kErrno, kFilesUsed, kDeletesUsed };
enum Text { kProgram, kAction, kPath, kTarget, kArgv, kClass, kVerdict, kRule, kMessage, kId, kDetails };

constexpr const char* kSchema = R"(
BEGIN;
CREATE TABLE events(seq INTEGER PRIMARY KEY, time_ns INT, pid INT, command INT, directory INT, reversible INT,
  errno INT, files_used INT, deletes_used INT, program TEXT, action TEXT, path TEXT, target TEXT, argv TEXT,
  class TEXT, verdict TEXT, rule TEXT, message TEXT, id TEXT, details TEXT, hash BLOB);
CREATE TABLE seal(hash BLOB);
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
PRAGMA user_version=1;
COMMIT;
)";

uint64_t version_of(Database& database) {
  Statement select(database, "PRAGMA user_version");
  return select.step() ? select.number(0) : 0;
}

void append_number(std::string& bytes, uint64_t number) {
  const uint64_t little = htole64(number);
  bytes.append(reinterpret_cast<const char*>(&little), sizeof little);
}

}  // namespace

std::unique_ptr<Database> create_audit(const std::string& run_directory) {
  auto database = std::make_unique<Database>(run_directory, kAuditFile, true);
  database->execute("PRAGMA synchronous=OFF");
  if (version_of(*database) != 0) return database;
  // With a write-ahead log a reader never holds up the writer, and a killed writer leaves no half batch.
  // Going there by way of no journal saves making and removing one more file.
  database->execute("PRAGMA journal_mode=OFF; PRAGMA journal_mode=WAL");
  database->execute(kSchema);
  return database;
}

std::unique_ptr<Database> open_audit(const std::string& run_directory) {
  const std::string path = join_path(run_directory, kAuditFile);
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return nullptr;
  auto database = std::make_unique<Database>(run_directory, kAuditFile, false);
  database->execute("PRAGMA query_only=ON; PRAGMA trusted_schema=OFF");
  const uint64_t version = version_of(*database);
  if (version > kVersion) {
    throw NewerAudit(escaped(path) + " has format version " + std::to_string(version) +
                     ", which needs a newer berm; this one reads version " + std::to_string(kVersion));
  }
  return version == 0 ? nullptr : std::move(database);
}

Row Row::of(const AuditEvent& event) {
  Row row;
  row.numbers[kSeq] = event.seq;
  row.numbers[kTime] = event.time_ns;
  row.numbers[kPid] = event.pid;
  row.numbers[kCommand] = event.command;
  row.numbers[kDirectory] = event.directory;
  row.numbers[kReversible] = event.reversible;
  row.numbers[kErrno] = event.error;
  row.numbers[kFilesUsed] = event.files_used;
  row.numbers[kDeletesUsed] = event.deletes_used;
  row.texts[kProgram] = escaped(event.program);
  row.texts[kAction] = name_for(event.action);
  row.texts[kPath] = escaped(event.path);
  row.texts[kTarget] = escaped(event.target);
  for (const std::string& word : mask_secrets(event.argv)) row.texts[kArgv].append(escaped(word)) += '\n';
  if (event.path_class) row.texts[kClass] = name_for(*event.path_class);
  row.texts[kVerdict] = name_for(event.verdict);
  row.texts[kRule] = name_for(event.rule);
  row.texts[kMessage] = event.message;
  row.texts[kId] = escaped(event.id);
  row.texts[kDetails] = event.details;
  return row;
}

AuditEvent Row::event() const {
  AuditEvent event;
  event.seq = numbers[kSeq];
  event.time_ns = numbers[kTime];
  event.pid = static_cast<pid_t>(numbers[kPid]);
  event.command = numbers[kCommand];
  event.directory = numbers[kDirectory] != 0;
  event.reversible = numbers[kReversible] != 0;
  event.error = static_cast<int>(numbers[kErrno]);
  event.files_used = numbers[kFilesUsed];
  event.deletes_used = numbers[kDeletesUsed];
  event.program = unescaped(texts[kProgram]);
  event.action = named(texts[kAction], Act::kUnknown).value_or(Act::kUnknown);
  event.path = unescaped(texts[kPath]);
  event.target = unescaped(texts[kTarget]);
  if (!texts[kArgv].empty()) {
    event.argv = split(texts[kArgv], '\n');
    event.argv.pop_back();
    for (std::string& word : event.argv) word = unescaped(word);
  }
  event.path_class = named(texts[kClass], PathClass::kScratch);
  const auto verdict = named(texts[kVerdict], Outcome::kProbed);
  if (!verdict)
    throw Error("event " + std::to_string(event.seq) + " of the audit is damaged; see `berm verify`");
  event.verdict = *verdict;
  event.rule = rule_named(texts[kRule]);
  event.message = escaped(unescaped(texts[kMessage]));
  event.id = unescaped(texts[kId]);
  event.details = texts[kDetails];
  return event;
}

Row Row::read(const Statement& select) {
  Row row;
  for (int i = 0; i < kNumbers; ++i) row.numbers[i] = select.number(i);
  for (int i = 0; i < kTexts; ++i) row.texts[i] = select.bytes(kNumbers + i);
  return row;
}

void Row::bind(Statement& insert) const {
  for (int i = 0; i < kNumbers; ++i) insert.bind_number(i, numbers[i]);
  for (int i = 0; i < kTexts; ++i) insert.bind_text(kNumbers + i, texts[i]);
}

Chain::Chain(std::string_view run_id) {
  if (sodium_init() < 0) throw Error("cannot start libsodium");
  input_ = run_id;
  advance();
}

void Chain::add(const Row& row) {
  input_ = head();
  for (const uint64_t number : row.numbers) append_number(input_, number);
  for (const std::string& text : row.texts) {
    append_number(input_, text.size());
    input_ += text;
  }
  advance();
}

void Chain::close() {
  input_ = head();
  input_ += "end";
  advance();
}

void Chain::advance() {
  crypto_generichash(reinterpret_cast<unsigned char*>(head_.data()), head_.size(),
                     reinterpret_cast<const unsigned char*>(input_.data()), input_.size(), nullptr, 0);
}

std::string Chain::head_in_hex() const {
  char hex[2 * sizeof head_ + 1];
  return sodium_bin2hex(hex, sizeof hex, reinterpret_cast<const unsigned char*>(head_.data()), head_.size());
}

}  // namespace berm
