#include "launcher/proxy/databases/postgres/statement.h"

#include <pg_query.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "policy/support/encodings.h"

namespace berm::postgres {
namespace {

using Kind = Statement::Kind;
using nlohmann::json;
using Names = std::set<std::string_view>;

// The parser writes its tree out by recursion, which a longer statement could take past the stack.
constexpr size_t kLongestParsed = 32 * 1024;
constexpr const char* kBlank = " \t\r\n\f";

// A read that calls any other function is watched like a write, which costs a round trip and no more.
bool is_known_function(const json& names) {
  static const Names kKnown = {"abs",
                               "age",
                               "array_agg",
                               "array_length",
                               "array_to_string",
                               "avg",
                               "bool_and",
                               "bool_or",
                               "ceil",
                               "char_length",
                               "clock_timestamp",
                               "concat",
                               "count",
                               "current_database",
                               "current_schema",
                               "current_schemas",
                               "current_setting",
                               "currval",
                               "date",
                               "date_part",
                               "date_trunc",
                               "dense_rank",
                               "floor",
                               "format",
                               "format_type",
                               "generate_series",
                               "json_agg",
                               "json_build_array",
                               "json_build_object",
                               "jsonb_agg",
                               "jsonb_build_object",
                               "lag",
                               "lastval",
                               "lead",
                               "length",
                               "lower",
                               "max",
                               "md5",
                               "min",
                               "nextval",
                               "now",
                               "obj_description",
                               "random",
                               "rank",
                               "repeat",
                               "replace",
                               "round",
                               "row_number",
                               "row_to_json",
                               "set_config",
                               "setval",
                               "string_agg",
                               "substr",
                               "sum",
                               "to_char",
                               "to_json",
                               "to_jsonb",
                               "to_regclass",
                               "to_regtype",
                               "to_tsquery",
                               "to_tsvector",
                               "unnest",
                               "upper",
                               "version"};
  const std::string first = names.at(0).at("String").value("sval", "");
  const std::string last = names.back().at("String").value("sval", "");
  if (last.find("_to_xml") != std::string::npos) return false;  // these run a query
  return names.size() > 1 ? first == "pg_catalog" : kKnown.contains(last);
}

Kind kind_of_query(const json& tree) {
  Kind kind = Kind::kReads;
  for (std::vector<const json*> pending{&tree}; !pending.empty();) {
    const json& node = *pending.back();
    pending.pop_back();
    for (const auto& [key, value] : node.items()) {
      if (key == "InsertStmt" || key == "UpdateStmt" || key == "intoClause")
        kind = std::max(kind, Kind::kWrites);
      if (key == "DeleteStmt" || key == "MergeStmt") kind = std::max(kind, Kind::kDeletes);
      if (key == "ExecuteStmt" || (key == "FuncCall" && !is_known_function(value.at("funcname"))))
        return Kind::kRuns;
      if (value.is_structured()) pending.push_back(&value);
    }
  }
  return kind;
}

Statement transaction_control(const json& node) {
  constexpr std::pair<std::string_view, Kind> kKinds[] = {
      {"TRANS_STMT_BEGIN", Kind::kBegin},       {"TRANS_STMT_START", Kind::kBegin},
      {"TRANS_STMT_COMMIT", Kind::kCommit},     {"TRANS_STMT_PREPARE", Kind::kCommit},
      {"TRANS_STMT_ROLLBACK", Kind::kRollback}, {"TRANS_STMT_SAVEPOINT", Kind::kSavepoint},
      {"TRANS_STMT_RELEASE", Kind::kRelease},   {"TRANS_STMT_ROLLBACK_TO", Kind::kRollbackTo}};
  for (const auto& [name, kind] : kKinds) {
    if (node.value("kind", "") == name)
      return {.kind = kind, .name = node.value("savepoint_name", ""), .chains = node.value("chain", false)};
  }
  return {.kind = Kind::kHarmless};  // the end of a prepared transaction, which was judged as it was prepared
}

Statement statement_of(const std::string& type, const json& node) {
  static const Names kHarmless = {
      "AlterDatabaseStmt", "AlterEnumStmt",   "AlterSystemStmt",      "CheckPointStmt",     "ClosePortalStmt",
      "ClusterStmt",       "CreatedbStmt",    "CreateTableSpaceStmt", "DropTableSpaceStmt", "FetchStmt",
      "ListenStmt",        "LockStmt",        "NotifyStmt",           "ReindexStmt",        "UnlistenStmt",
      "VacuumStmt",        "VariableSetStmt", "VariableShowStmt",     "ConstraintsSetStmt"};
  static const Names kQueries = {"SelectStmt", "InsertStmt",  "UpdateStmt",       "DeleteStmt",
                                 "MergeStmt",  "ExplainStmt", "DeclareCursorStmt"};
  static const Names kHiding = {"ViewStmt",       "RuleStmt",   "CreatePolicyStmt",  "AlterPolicyStmt",
                                "CreateCastStmt", "DefineStmt", "CreateFunctionStmt"};
  if (type == "TransactionStmt") return transaction_control(node);
  if (type == "DropdbStmt") return {.kind = Kind::kDropDatabase, .name = node.value("dbname", "")};
  if (type == "PrepareStmt") return {.kind = Kind::kHarmless, .name = node.value("name", "")};
  if (type == "DeallocateStmt" || type == "DiscardStmt")
    return {.kind = Kind::kHarmless, .deallocates = true};
  if (kQueries.contains(type)) return {.kind = kind_of_query({{type, node}})};
  if (type == "CopyStmt") {
    const bool is_from = node.value("is_from", false);
    return {.kind = is_from ? Kind::kWrites : kind_of_query(node),
            .copies_in = is_from && !node.contains("filename")};
  }
  if (kHarmless.contains(type) || node.value("concurrent", false) > (type == "RefreshMatViewStmt"))
    return {.kind = Kind::kHarmless};
  if (type == "AlterTableStmt")
    return {.kind = node.dump().find("\"concurrent\":true") == std::string::npos ? Kind::kAlters
                                                                                 : Kind::kHarmless};
  return {.hides_calls = kHiding.contains(type)};
}

std::string first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  const auto end =
      std::ranges::find_if(text, [](unsigned char c) { return isalnum(c) == 0 && c != '_' && c < 128; });
  return lower_case(std::string(text.begin(), end));
}

bool mentions(std::string_view text, std::initializer_list<const char*> words) {
  const std::string lower = lower_case(std::string(text));
  return std::ranges::any_of(words, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

// Most statements say enough with their first word, which saves the parser's tens of microseconds.
std::optional<Statement> at_a_glance(std::string_view text) {
  const std::string word = first_word(text);
  if (word == "insert" || word == "update") return Statement{.kind = Kind::kWrites};
  if (word == "delete") return Statement{.kind = Kind::kDeletes};
  if (word == "select" && !mentions(text, {"(", "into"})) return Statement{.kind = Kind::kReads};
  if (word.size() != text.size()) return std::nullopt;
  if (word == "begin") return Statement{.kind = Kind::kBegin};
  if (word == "commit" || word == "end") return Statement{.kind = Kind::kCommit};
  return std::nullopt;
}

// Whatever it is, it can be watched, unless it might end the transaction from which that is done.
Statement unparsed(std::string_view text, bool is_one) {
  static const Names kCannotCommit = {"alter",  "create", "explain", "merge",
                                      "select", "values", "with",    "do"};
  const bool can_be_watched =
      (is_one && kCannotCommit.contains(first_word(text))) ||
      !mentions(text, {"commit", "end", "rollback", "abort", "prepare", "begin", "start", "copy"});
  return {.kind = can_be_watched ? Kind::kRuns : Kind::kUnreadable};
}

std::optional<Statement> parsed(const std::string& text) {
  const PgQueryParseResult result = pg_query_parse(text.c_str());
  // Only the tree's names matter, so text in another encoding may be lost.
  std::string tree = result.error == nullptr ? result.parse_tree : "";
  pg_query_free_parse_result(result);
  json document = json::parse(tree, nullptr, false);
  if (document.is_discarded()) {
    std::ranges::replace_if(
        tree, [](unsigned char c) { return c >= 128; }, '?');
    document = json::parse(tree, nullptr, false);
  }
  if (document.is_discarded()) return std::nullopt;
  if (document.at("stmts").empty()) return Statement{.kind = Kind::kHarmless};
  const auto top = document.at("stmts").at(0).at("stmt").begin();
  return statement_of(top.key(), top.value());
}

// Nothing for a syntax error.
std::optional<Statement> one_statement(std::string_view text) {
  if (auto seen = at_a_glance(text)) return seen;
  return text.size() > kLongestParsed ? unparsed(text, true) : parsed(std::string(text));
}

std::vector<Statement> several_statements(std::string_view query) {
  const PgQuerySplitResult split = pg_query_split_with_parser(std::string(query).c_str());
  std::vector<Statement> statements;
  if (split.error == nullptr && split.n_stmts == 0) statements.push_back({.kind = Kind::kHarmless});
  for (int index = 0; split.error == nullptr && index < split.n_stmts; ++index) {
    const std::string_view text =
        query.substr(split.stmts[index]->stmt_location, split.stmts[index]->stmt_len);
    Statement& statement = statements.emplace_back(one_statement(text).value_or(unparsed(text, true)));
    statement.begin = split.stmts[index]->stmt_location;
    statement.end = statement.begin + text.size();
  }
  pg_query_free_split_result(split);
  return statements;
}

}  // namespace

std::vector<Statement> statements_in(std::string_view query, Dialect dialect) {
  const std::string_view text = query.substr(0, query.find_last_not_of("; \t\r\n\f") + 1);
  const bool is_one = text.find(';') == std::string_view::npos;
  const bool is_doubtful = dialect.backslash_differs && text.find('\\') != std::string_view::npos;
  if (!is_one && !is_doubtful) {
    if (std::vector<Statement> statements = several_statements(query); !statements.empty()) return statements;
  }
  std::optional<Statement> statement = is_doubtful ? std::nullopt
                                       : is_one    ? one_statement(text)
                                                   : std::nullopt;
  if (is_doubtful && is_one) statement = at_a_glance(text);
  // The server will find the same syntax error, and run nothing.
  if (!statement) statement = dialect.is_newer || is_doubtful ? unparsed(text, is_one) : Statement();
  statement->end = query.size();
  return {*statement};
}

int parser_version() { return PG_VERSION_NUM / 10000; }

}  // namespace berm::postgres
