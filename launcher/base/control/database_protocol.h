#pragma once

// What berm-proxy asks the supervisor about a connection to a database. See proxy_protocol.h.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace berm {

// An answer with a "reason" is a refusal.
enum class DatabaseQuestion : uint8_t {
  kIsFree,    // "database". The answer has "free"
  kWeigh,     // "database", "losses" of rows, and whether it "charges" them. The answer has "fits"
  kHold,      // "database", "losses". This one may wait for a person
  kDial,      // the answer has another socket to the same server, or none
  kUnopened,  // the client left after berm had opened its TLS, "surely" because of that. There is no answer
};

// What a statement would cost.
struct Loss {
  // The first two are paid for from databases.max_rows, and the rest are always held.
  enum class Kind : uint8_t {
    kUpdate,
    kDelete,
    kEmpty,
    kTruncate,
    kDropColumn,
    kDropTable,
    kDropDatabase,
    kFlush,
    kUnreadable,
  };
  static constexpr int64_t kUnknown = -1;

  Kind kind = Kind::kUnreadable;
  std::string table;   // "" for keys
  std::string detail;  // a column; or what berm cannot read, as a phrase
  int64_t rows = kUnknown;
  int64_t of = kUnknown;  // that the table has

  bool is_priced() const { return kind <= Kind::kDelete; }
  static Loss unreadable(std::string what) { return {.detail = std::move(what)}; }
};

using Losses = std::vector<Loss>;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loss, kind, table, detail, rows, of)

}  // namespace berm
