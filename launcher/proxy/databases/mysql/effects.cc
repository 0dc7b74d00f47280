#include "launcher/proxy/databases/mysql/effects.h"

#include <algorithm>
#include <span>
#include <utility>

#include "launcher/proxy/databases/mysql/tokens.h"
#include "policy/support/encodings.h"

namespace berm::mysql {
namespace {

using Kind = Effect::Kind;
using Tokens = std::span<const Token>;
using Words = std::initializer_list<std::string_view>;

bool is_among(const Token& token, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.is(word); });
}

// The readers below take from the front of `rest`.
bool take(Tokens& rest, Words sequence) {
  const auto matches = [](std::string_view word, const Token& token) { return token.is(word); };
  if (rest.size() < sequence.size() || !std::ranges::equal(sequence, rest.first(sequence.size()), matches))
    return false;
  rest = rest.subspan(sequence.size());
  return true;
}

bool take_any(Tokens& rest, Words words) {
  if (rest.empty() || !is_among(rest[0], words)) return false;
  rest = rest.subspan(1);
  return true;
}

// Up to the first of `words` outside parentheses. After a dot or an @, a keyword is a name.
Tokens take_until(Tokens& rest, Words words) {
  size_t count = 0;
  while (count < rest.size() &&
         (rest[count].depth > 0 || !is_among(rest[count], words) ||
          (count > 0 && !rest[count].follows_space && is_among(rest[count - 1], {".", "@"}))))
    ++count;
  const Tokens taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

std::vector<Tokens> comma_separated(Tokens rest) {
  std::vector<Tokens> parts;
  do parts.push_back(take_until(rest, {","}));
  while (take(rest, {","}));
  return parts;
}

std::string take_word(Tokens& rest) {
  if (rest.empty() || !rest[0].is_name()) return "";
  return std::exchange(rest, rest.subspan(1))[0].value();
}

Name take_name(Tokens& rest) {
  Name name{.table = take_word(rest)};
  if (rest.size() > 1 && rest[1].is_name() && take(rest, {"."})) name = {name.table, take_word(rest)};
  return name;
}

std::string text_of(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) text.append(token.follows_space ? " " : "").append(token.text);
  return " " + text;
}

Effect unreadable(std::string what) { return {.column = std::move(what)}; }

// The table that a statement over several knows as `alias`.
Name table_called(const Name& alias, Tokens tables) {
  for (size_t at = 0; alias.database.empty() && at < tables.size(); ++at) {
    if (at > 0 && !is_among(tables[at - 1], {",", "JOIN", "STRAIGHT_JOIN", "("})) continue;
    Tokens rest = tables.subspan(at);
    const Name name = take_name(rest);
    const bool has_as = take(rest, {"AS"});
    if (take_word(rest) == alias.table || (!has_as && name.table == alias.table)) return name;
  }
  return alias;
}

Effect change_of_several(Kind kind, const Name& alias, Tokens tables, const std::string& source) {
  return {.kind = kind,
          .name = table_called(alias, tables),
          .alias = (alias.database.empty() ? "" : backticked(alias.database) + ".") + backticked(alias.table),
          .source = source};
}

std::vector<Effect> of_delete(Tokens rest) {
  while (take_any(rest, {"LOW_PRIORITY", "QUICK", "IGNORE"})) {
  }
  Tokens targets = take_until(rest, {"FROM"});
  take(rest, {"FROM"});
  Tokens source = take_until(rest, {"RETURNING"});
  if (Tokens after = source; targets.empty()) {
    targets = take_until(after, {"USING"});
    if (!take(after, {"USING"}))
      return {{.kind = Kind::kDelete, .name = take_name(targets), .source = text_of(source)}};
    source = after;
  }
  std::vector<Effect> effects;
  for (Tokens target : comma_separated(targets))
    effects.push_back(change_of_several(Kind::kDelete, take_name(target), source, text_of(source)));
  return effects;
}

std::vector<Effect> of_update(Tokens rest) {
  while (take_any(rest, {"LOW_PRIORITY", "IGNORE"})) {
  }
  const Tokens tables = take_until(rest, {"SET"});
  take(rest, {"SET"});
  const Tokens assignments = take_until(rest, {"WHERE", "ORDER", "LIMIT", "RETURNING"});
  const std::string source = text_of(tables) + text_of(take_until(rest, {"RETURNING"}));
  Tokens scanned = tables, first = tables;
  take_until(scanned, {",", "JOIN", "STRAIGHT_JOIN"});
  const Effect plain{.kind = Kind::kUpdate, .name = take_name(first), .source = source};
  if (scanned.empty()) return {plain};
  std::vector<Effect> effects;
  for (Tokens assignment : comma_separated(assignments)) {
    const Name column = take_name(assignment);
    const Name alias = take(assignment, {"."}) ? column : Name{.table = column.database};
    Effect effect = alias.table.empty() ? plain : change_of_several(Kind::kUpdate, alias, tables, source);
    if (std::ranges::count(effects, effect.alias, &Effect::alias) == 0) effects.push_back(std::move(effect));
  }
  return effects;
}

std::vector<Effect> of_drop(Tokens rest) {
  const Kind kind = take(rest, {"TEMPORARY"}) ? Kind::kDropTemporary : Kind::kDropTable;
  const bool is_database = take_any(rest, {"DATABASE", "SCHEMA"});
  if (!is_database && !take_any(rest, {"TABLE", "TABLES"})) return {};
  take(rest, {"IF", "EXISTS"});
  if (is_database) return {{.kind = Kind::kDropDatabase, .name = {take_word(rest)}}};
  std::vector<Effect> effects;
  for (Tokens each : comma_separated(rest)) effects.push_back({.kind = kind, .name = take_name(each)});
  return effects;
}

// The kind of thing that a CREATE or an ALTER is about, after any DEFINER.
bool is_about(Tokens rest, Words kinds) {
  take_until(rest, {"TABLE", "VIEW", "INDEX", "DATABASE", "SCHEMA", "USER", "SEQUENCE", "PROCEDURE",
                    "FUNCTION", "TRIGGER", "EVENT", "PACKAGE"});
  return take_any(rest, kinds);
}

std::vector<Effect> of_create(Tokens rest) {
  if (is_about(rest, {"EVENT"})) return {unreadable("an event, which runs later")};
  const bool replaces = take(rest, {"OR", "REPLACE"});
  const bool is_temporary = take(rest, {"TEMPORARY"});
  const bool is_database = take_any(rest, {"DATABASE", "SCHEMA"});
  if (!is_database && !take(rest, {"TABLE"})) return {};
  Effect effect{.kind = is_database    ? Kind::kCreateDatabase
                        : is_temporary ? Kind::kCreateTemporary
                                       : Kind::kCreateTable};
  effect.unless_there = take(rest, {"IF", "NOT", "EXISTS"});
  effect.name = is_database ? Name{take_word(rest)} : take_name(rest);
  if (!replaces || is_temporary) return {effect};
  return {{.kind = is_database ? Kind::kDropDatabase : Kind::kDropTable, .name = effect.name}, effect};
}

void add_alteration(Tokens rest, const Name& table, std::vector<Effect>& effects) {
  const Words not_columns = {"INDEX",  "KEY",     "PRIMARY",  "FOREIGN",   "CONSTRAINT", "CHECK",
                             "UNIQUE", "SPATIAL", "FULLTEXT", "PARTITION", "PERIOD",     "SYSTEM"};
  const auto about_column = [&](Kind kind) {
    take(rest, {"COLUMN"});
    const bool unless_there = take(rest, {"IF", "NOT", "EXISTS"});
    take(rest, {"IF", "EXISTS"});
    if (kind == Kind::kRenameColumn) take_word(rest), take(rest, {"TO"});
    effects.push_back(
        {.kind = kind, .name = table, .column = lower_case(take_word(rest)), .unless_there = unless_there});
  };
  if (take(rest, {"DROP", "PARTITION"}) || take(rest, {"TRUNCATE", "PARTITION"}) || take(rest, {"DISCARD"})) {
    effects.push_back({.kind = Kind::kTruncate, .name = table});
  } else if (take(rest, {"DROP"})) {
    if (!take_any(rest, not_columns)) about_column(Kind::kDropColumn);
  } else if (take(rest, {"ADD"})) {
    if (!take_any(rest, not_columns)) about_column(Kind::kAddColumn);
  } else if (take(rest, {"CHANGE"}) || take(rest, {"RENAME", "COLUMN"})) {
    about_column(Kind::kRenameColumn);
  } else if (take(rest, {"RENAME"}) && !take_any(rest, not_columns)) {
    take_any(rest, {"TO", "AS"});
    effects.push_back({.kind = Kind::kRename, .name = table, .to = take_name(rest)});
  }
}

std::vector<Effect> of_alter(Tokens rest) {
  if (is_about(rest, {"EVENT"})) return {unreadable("an event, which runs later")};
  while (take_any(rest, {"ONLINE", "IGNORE"})) {
  }
  if (!take(rest, {"TABLE"})) return {};
  take(rest, {"IF", "EXISTS"});
  const Name table = take_name(rest);
  if (take(rest, {"WAIT"})) take_word(rest);
  take(rest, {"NOWAIT"});
  std::vector<Effect> effects;
  for (const Tokens each : comma_separated(rest)) add_alteration(each, table, effects);
  return effects;
}

std::vector<Effect> of_rename(Tokens rest) {
  std::vector<Effect> effects;
  if (!take_any(rest, {"TABLE", "TABLES"})) return effects;
  take(rest, {"IF", "EXISTS"});
  for (Tokens each : comma_separated(rest)) {
    const Name from = take_name(each);
    take_until(each, {"TO"});
    take(each, {"TO"});
    effects.push_back({.kind = Kind::kRename, .name = from, .to = take_name(each)});
  }
  return effects;
}

// What PREPARE or EXECUTE IMMEDIATE is given.
std::vector<Effect> of_dynamic(Tokens rest) {
  const Tokens text = take_until(rest, {"USING"});
  const std::string sql = text.size() == 1 && text[0].kind == Token::Kind::kString ? text[0].value() : "\\";
  const Token first = Lexer(sql, false).next();
  if (sql.find('\\') == std::string::npos && is_among(first, {"SELECT", "INSERT", "SHOW", "DO"})) return {};
  return {unreadable("a statement that the server puts together")};
}

std::vector<Effect> effects_of(Tokens rest) {
  if (take(rest, {"SET", "STATEMENT"})) take_until(rest, {"FOR"}), take(rest, {"FOR"});
  if (take(rest, {"ANALYZE"}) || take(rest, {"EXPLAIN", "ANALYZE"}))
    take_until(rest, {"WITH", "DELETE", "UPDATE", "SELECT", "TABLE"});
  const bool has_with = !rest.empty() && rest[0].is("WITH");
  const std::string with = has_with ? text_of(take_until(rest, {"DELETE", "UPDATE", "SELECT"})) : "";
  if (const bool deletes = take(rest, {"DELETE"}); deletes || take(rest, {"UPDATE"})) {
    std::vector<Effect> effects = deletes ? of_delete(rest) : of_update(rest);
    for (Effect& effect : effects) effect.with = with;
    return effects;
  }
  if (take(rest, {"USE"})) return {{.kind = Kind::kUse, .name = {take_word(rest)}}};
  if (take(rest, {"DROP"})) return of_drop(rest);
  if (take(rest, {"CREATE"})) return of_create(rest);
  if (take(rest, {"ALTER"})) return of_alter(rest);
  if (take(rest, {"RENAME"})) return of_rename(rest);
  if (take(rest, {"TRUNCATE"}))
    return take(rest, {"TABLE"}), std::vector<Effect>{{.kind = Kind::kTruncate, .name = take_name(rest)}};
  if (take(rest, {"EXECUTE", "IMMEDIATE"})) return of_dynamic(rest);
  if (take(rest, {"PREPARE"})) return take_word(rest), take(rest, {"FROM"}), of_dynamic(rest);
  if (take(rest, {"CALL"})) return {unreadable("what a stored procedure does")};
  if (take(rest, {"BEGIN", "NOT"}) ||
      take_any(rest, {"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR", "DECLARE", "BINLOG"}))
    return {unreadable("a compound statement")};
  return {};
}

// A stored program's body has semicolons of its own.
bool is_inside_body(const std::vector<Token>& tokens) {
  if (tokens.empty() || !tokens[0].is("CREATE") ||
      !is_about(tokens, {"PROCEDURE", "FUNCTION", "TRIGGER", "EVENT", "PACKAGE"}))
    return false;
  int open = 0;
  for (size_t at = 1; at < tokens.size(); ++at) {
    if (tokens[at - 1].is("END")) {
      open += is_among(tokens[at], {"IF", "LOOP", "WHILE", "REPEAT", "FOR"}) ? 1 : 0;
    } else if (!is_among(tokens[at - 1], {".", "@"})) {
      open += is_among(tokens[at], {"BEGIN", "CASE"}) ? 1 : tokens[at].is("END") ? -1 : 0;
    }
  }
  return open > 0;
}

}  // namespace

std::vector<Statement> statements_in(std::string_view sql, bool backslash_escapes,
                                     const std::vector<std::string>& parameters) {
  std::vector<Statement> statements;
  Lexer lexer(sql, backslash_escapes);
  std::vector<Token> tokens;
  size_t parameter = 0, begin = 0;
  for (Token token = lexer.next();; token = lexer.next()) {
    const bool is_last = token.kind == Token::Kind::kEnd;
    if (!is_last && (!token.is(";") || is_inside_body(tokens))) {
      if (token.kind == Token::Kind::kParameter && parameter < parameters.size()) {
        token.text = parameters[parameter++];
        token.follows_space = true;
      }
      // A dump's INSERT has millions of tokens, none of which matters.
      if (tokens.empty() || !is_among(tokens[0], {"INSERT", "SELECT"})) tokens.push_back(token);
      continue;
    }
    const size_t end = is_last ? sql.size() : token.text.data() - sql.data();
    if (!tokens.empty())
      statements.push_back({sql.substr(begin, end - begin), effects_of(tokens),
                            is_among(tokens[0], {"CREATE", "ALTER", "DROP", "RENAME"})});
    if (is_last) return statements;
    tokens.clear();
    begin = end + 1;
  }
}

}  // namespace berm::mysql
