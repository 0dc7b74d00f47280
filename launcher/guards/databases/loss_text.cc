#include "launcher/guards/databases/loss_text.h"

#include <algorithm>

#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3;) text.insert(at -= 3, ",");
  return text;
}

std::string amount(int64_t number, const std::string& noun) {
  return with_commas(number) + " " + noun + (number == 1 ? "" : "s");
}

std::string shown_name(const std::string& name) { return clipped(escaped(name), 150); }

}  // namespace

const char* name_for(Loss::Kind kind) {
  constexpr const char* kNames[] = {"update",     "delete",        "empty", "truncate",  "drop_column",
                                    "drop_table", "drop_database", "flush", "unreadable"};
  return kNames[std::min(static_cast<size_t>(kind), std::size(kNames) - 1)];
}

std::string loss_text(const Loss& loss, const std::string& database) {
  const std::string table = shown_name(loss.table), noun = table.empty() ? "key" : "row";
  const std::string with_rows = loss.rows == Loss::kUnknown ? "" : ", with " + amount(loss.rows, noun);
  switch (loss.kind) {
    case Loss::Kind::kUpdate:
    case Loss::Kind::kDelete:
    case Loss::Kind::kEmpty:
      return (loss.kind == Loss::Kind::kUpdate ? "updates " : "deletes ") +
             (loss.of == Loss::kUnknown ? amount(loss.rows, noun)
                                        : with_commas(loss.rows) + " of " + amount(loss.of, noun)) +
             (table.empty() ? "" : " of " + table);
    case Loss::Kind::kTruncate:
      return "truncates " + table + with_rows;
    case Loss::Kind::kDropColumn:
      return "drops the column " + shown_name(loss.detail) + " of " + table + with_rows;
    case Loss::Kind::kDropTable:
      return "drops the table " + table + with_rows;
    case Loss::Kind::kDropDatabase:
      return "drops the database " + shown_name(database);
    case Loss::Kind::kFlush:
      return "flushes database " + shown_name(database) + with_rows;
    case Loss::Kind::kUnreadable:
      break;
  }
  return "may lose anything, since berm cannot read " + shown_name(loss.detail);
}

std::string losses_text(const Losses& losses, size_t count, const std::string& database) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> parts;
  for (const Loss& loss : losses) {
    if (parts.size() < kMostNamed) parts.push_back(loss_text(loss, database));
  }
  if (count > parts.size()) parts.push_back("and " + std::to_string(count - parts.size()) + " more");
  return join(parts, "; ");
}

}  // namespace berm
