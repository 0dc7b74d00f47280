#include "launcher/proxy/databases/mysql/foresight.h"

#include <algorithm>

#include "launcher/proxy/databases/mysql/tokens.h"
#include "policy/support/text.h"

namespace berm::mysql {
namespace {

using EffectKind = Effect::Kind;

constexpr uint64_t kNoDatabaseChosen = 1046;
constexpr uint64_t kNoSuchDatabase = 1049;
constexpr uint64_t kNoSuchColumn = 1054;
constexpr uint64_t kSyntaxError = 1064;
constexpr uint64_t kDeniedForTable = 1142;
constexpr uint64_t kNoSuchTable = 1146;

bool is_not_there(uint64_t error) {
  return error == kNoSuchTable || error == kNoSuchDatabase || error == kNoSuchColumn ||
         error == kNoDatabaseChosen;
}

std::string full_name(const Name& name) { return backticked(name.database) + "." + backticked(name.table); }

std::string column_list(const std::string& alias, std::vector<std::string> columns) {
  const std::string prefix = alias.empty() ? "" : alias + ".";
  for (std::string& column : columns) column = backticked(column).insert(0, prefix);
  return join(columns, ", ");
}

}  // namespace

void Foresight::lose_bearings(bool is_reset) {
  database_.reset();
  if (is_reset) temporary_.clear();
}

bool Foresight::find_bearings() {
  if (database_) return true;
  const Line::Reply reply =
      line_.query("SELECT DATABASE(), CONCAT_WS(' ', @@hostname, @@port, @@datadir) LIMIT 1");
  if (reply.rows.empty()) return false;
  database_ = reply.rows[0].at(0);
  server_ = reply.rows[0].at(1);
  return true;
}

bool Foresight::is_free(const std::string& database) {
  const auto [entry, is_new] = free_.try_emplace(database);
  if (is_new) entry->second = judge_.is_free(database);
  return entry->second;
}

bool Foresight::costs_nothing(const Name& name) {
  return is_free(name.database) || made_.has(object({name.database})) || made_.has(object(name)) ||
         temporary_.contains(object(name));
}

std::optional<int64_t> Foresight::count(const std::string& sql) {
  const Line::Reply reply = line_.query(sql + " LIMIT 1");
  error_ = reply.error;
  return reply.rows.empty() ? std::nullopt : std::optional(leading_number(reply.rows[0].at(0)));
}

const std::vector<Foresight::Cascade>& Foresight::cascades_in(const std::string& database) {
  const auto [entry, is_new] = cascades_.try_emplace(database);
  if (!is_new) return entry->second;
  const std::string schema = string_literal(database);
  const Line::Reply reply = line_.query(
      "SELECT k.ordinal_position, k.referenced_table_name, k.table_name, k.referenced_column_name, "
      "k.column_name "
      "FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r "
      "ON r.constraint_name = k.constraint_name AND r.table_name = k.table_name "
      "WHERE r.delete_rule = 'CASCADE' AND k.referenced_table_schema = k.table_schema AND k.table_schema = " +
      schema + " AND r.constraint_schema = " + schema +
      " ORDER BY k.table_name, k.constraint_name, 1 LIMIT 100000");
  std::vector<Cascade>& cascades = entry->second;
  for (const std::vector<std::string>& row : reply.rows) {
    if (row.at(0) == "1" || cascades.empty()) cascades.push_back({row.at(1), {database, row.at(2)}});
    cascades.back().parent_columns.push_back(row.at(3));
    cascades.back().child_columns.push_back(row.at(4));
  }
  return cascades;
}

void Foresight::foresee_rows(const Statement& statement, const Effect& effect, int depth,
                             LossesByDatabase& losses) {
  constexpr int kDeepest = 15;  // as for InnoDB
  const std::string selected = effect.alias.empty() ? "1" : "DISTINCT " + effect.alias + ".*";
  const auto rows =
      count(effect.with + " SELECT COUNT(*) FROM (SELECT " + selected + " FROM" + effect.source + ") berm");
  Losses& here = losses[effect.name.database];
  if (!rows) {
    // A statement that is wrong in itself gets the server's own error.
    const uint64_t error = line_.error_in(statement.text);
    if (!is_not_there(error) && error != kSyntaxError && error != kDeniedForTable)
      here.push_back(Loss::unreadable("how many rows a statement would change"));
    return;
  }
  if (*rows == 0) return;
  const bool deletes = effect.kind == EffectKind::kDelete;
  if (!costs_nothing(effect.name)) {
    Loss loss{.kind = deletes ? Loss::Kind::kDelete : Loss::Kind::kUpdate,
              .table = effect.name.table,
              .rows = *rows};
    const std::string one_more = " LIMIT " + std::to_string(*rows + 1);
    if (deletes && *rows > 1 &&
        count("SELECT COUNT(*) FROM (SELECT 1 FROM " + full_name(effect.name) + one_more + ") berm") == rows)
      loss = {.kind = Loss::Kind::kEmpty, .table = loss.table, .rows = *rows, .of = *rows};
    here.push_back(std::move(loss));
  }
  if (!deletes || depth == kDeepest) return;
  for (const Cascade& cascade : cascades_in(effect.name.database)) {
    if (cascade.parent != effect.name.table) continue;
    const Effect follows{.kind = EffectKind::kDelete,
                         .name = cascade.child,
                         .with = effect.with,
                         .source = " " + full_name(cascade.child) + " WHERE (" +
                                   column_list("", cascade.child_columns) + ") IN (SELECT * FROM (SELECT " +
                                   column_list(effect.alias, cascade.parent_columns) + " FROM" +
                                   effect.source + ") berm)"};
    foresee_rows(statement, follows, depth + 1, losses);
  }
}

void Foresight::foresee_drop(const Effect& effect, Losses& losses) {
  if (effect.kind == EffectKind::kDropDatabase) {
    const auto found = count("SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = " +
                             string_literal(effect.name.database));
    if (found != 0) losses.push_back({.kind = Loss::Kind::kDropDatabase});
    return;
  }
  const bool is_column = effect.kind == EffectKind::kDropColumn;
  if (is_column && made_.has(object(effect.name, effect.column))) return;
  const std::string condition = is_column ? " WHERE TRUE OR " + backticked(effect.column) + " IS NULL" : "";
  const auto rows = count("SELECT COUNT(*) FROM " + full_name(effect.name) + condition);
  const bool is_truncation = effect.kind == EffectKind::kTruncate;
  if ((is_not_there(error_) && !may_be_renamed_) || (is_truncation && rows == 0)) return;
  losses.push_back({.kind = is_column       ? Loss::Kind::kDropColumn
                            : is_truncation ? Loss::Kind::kTruncate
                                            : Loss::Kind::kDropTable,
                    .table = effect.name.table,
                    .detail = effect.column,
                    .rows = rows.value_or(Loss::kUnknown)});
}

void Foresight::foresee(const Statement& statement, const Effect& effect, LossesByDatabase& losses) {
  const std::string& database = effect.name.database;
  if (effect.kind == EffectKind::kRename || effect.kind == EffectKind::kRenameColumn) may_be_renamed_ = true;
  if (effect.kind < EffectKind::kDropDatabase || effect.kind == EffectKind::kDropTemporary ||
      is_free(database))
    return;
  if (effect.kind == EffectKind::kUnreadable) {
    if (!made_.has(object({database}))) losses[database].push_back(Loss::unreadable(effect.column));
  } else if (effect.kind == EffectKind::kDelete) {
    if (!made_.has(object({database}))) foresee_rows(statement, effect, 0, losses);
  } else if (costs_nothing(effect.name) && !may_be_renamed_) {
    return;
  } else if (effect.kind == EffectKind::kUpdate) {
    foresee_rows(statement, effect, 0, losses);
  } else if (!about_to_be_made_.contains(object(effect.name))) {
    foresee_drop(effect, losses[database]);
  }
}

std::optional<std::string> Foresight::admit(std::vector<Statement>& statements) {
  if (std::ranges::all_of(statements, [](const Statement& each) { return each.effects.empty(); }))
    return std::nullopt;
  if (!find_bearings())
    return judge_.hold("", {Loss::unreadable("a server that will not say which database is in use")});
  std::string current = database_.value();
  LossesByDatabase losses;
  may_be_renamed_ = false;
  about_to_be_made_.clear();
  for (Statement& statement : statements) {
    for (Effect& effect : statement.effects) {
      if (effect.kind == EffectKind::kUse) current = effect.name.database;
      for (Name* name : {&effect.name, &effect.to}) {
        if (name->database.empty()) name->database = current;
      }
      // A count is made before any of the query has run.
      const bool is_elsewhere = current != database_ && !effect.source.empty() && !is_free(current);
      foresee(
          statement,
          is_elsewhere ? Effect{.name = effect.name, .column = "a change after USE in one query"} : effect,
          losses);
      // If it cannot be made, the query ends there.
      if (effect.kind == EffectKind::kCreateTable && !effect.unless_there)
        about_to_be_made_.insert(object(effect.name));
      if (effect.kind == EffectKind::kRename) about_to_be_made_.erase(object(effect.to));
    }
  }
  for (auto& [database, here] : losses) {
    if (judge_.fits(database, here, true)) continue;
    for (Loss& loss : here) {
      if (loss.is_priced())
        loss.of = count("SELECT COUNT(*) FROM " + full_name({database, loss.table})).value_or(Loss::kUnknown);
    }
    if (auto refusal = judge_.hold(database, here)) return refusal;
  }
  return std::nullopt;
}

void Foresight::note(const Effect& effect, bool has_warnings) {
  const Object named = object(effect.name, effect.column);
  switch (effect.kind) {
    case EffectKind::kCreateDatabase:
    case EffectKind::kCreateTable:
    case EffectKind::kAddColumn:
      // The warning says that it was there already.
      if (!effect.unless_there || !has_warnings) made_.set(named, true);
      break;
    case EffectKind::kCreateTemporary:
      temporary_.insert(named);
      break;
    case EffectKind::kRename: {
      const bool is_own = made_.has(object({effect.name.database})) || made_.has(named);
      if (temporary_.erase(named) != 0) return void(temporary_.insert(object(effect.to)));
      made_.set(named, false);
      made_.set(object(effect.to), is_own);
      if (!is_own) made_.taint(object({effect.to.database}));
      break;
    }
    case EffectKind::kDropTable:
    case EffectKind::kDropTemporary:
      if (temporary_.erase(named) == 0 && effect.kind == EffectKind::kDropTable) made_.set(named, false);
      break;
    case EffectKind::kDropDatabase:
    case EffectKind::kDropColumn:
    case EffectKind::kRenameColumn:
      made_.set(named, false);
      break;
    default:
      break;
  }
}

void Foresight::ran(const std::vector<Statement>& statements, const Line::Reply& reply) {
  // A procedure adds replies of its own, after which they no longer tell which statement failed.
  const size_t succeeded =
      reply.error == 0 ? statements.size() : std::min(reply.warnings.size(), statements.size());
  for (size_t at = 0; at < statements.size(); ++at) {
    for (const Effect& effect : statements[at].effects) {
      if (effect.kind == EffectKind::kUnreadable && reply.error != 0) return lose_bearings(false);
      if (at < succeeded) note(effect, at >= reply.warnings.size() || reply.warnings[at] != 0);
      if (effect.kind == EffectKind::kUse || effect.kind == EffectKind::kDropDatabase) lose_bearings(false);
    }
    if (statements[at].changes_schema) cascades_.clear();
  }
}

}  // namespace berm::mysql
