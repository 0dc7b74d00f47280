#pragma once

// What a statement would do, by its text. MySQL commits a change of schema at once, and some of its engines
// cannot roll back at all, so berm must know before the server does.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm::mysql {

struct Name {
  std::string database;  // "" for the current one
  std::string table;
};

struct Effect {
  enum class Kind : uint8_t {
    kUse,
    kCreateDatabase,
    kCreateTable,
    kCreateTemporary,
    kAddColumn,
    kRenameColumn,  // to `column`
    kRename,
    kDropDatabase,
    kDropTable,
    kDropTemporary,
    kTruncate,
    kDropColumn,
    kDelete,
    kUpdate,
    kUnreadable,
  };

  Kind kind = Kind::kUnreadable;
  Name name;
  Name to;                    // of a rename
  std::string column;         // or what cannot be read, as a phrase
  bool unless_there = false;  // IF NOT EXISTS
  // The rows that it changes are those of `alias` in `with` SELECT … FROM `source`.
  std::string with;
  std::string alias;  // "" if `source` has one table
  std::string source;
};

struct Statement {
  std::string_view text;
  std::vector<Effect> effects;
  bool changes_schema = false;
};

// `parameters` are literals for the question marks, or none.
std::vector<Statement> statements_in(std::string_view sql, bool backslash_escapes,
                                     const std::vector<std::string>& parameters = {});

}  // namespace berm::mysql
