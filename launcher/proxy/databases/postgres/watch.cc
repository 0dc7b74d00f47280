#include "launcher/proxy/databases/postgres/watch.h"

#include <algorithm>

namespace berm::postgres {
namespace {

using Reader = Backend::Reader;

constexpr Oid kPgAttribute = 1249;
constexpr Oid kPgClass = 1259;
// In place of a column's number.
constexpr int64_t kWholeTable = 0;
constexpr int64_t kItsRows = -1;

// For a table's OID `o`.
constexpr std::string_view kReadableName =
    "case when pg_catalog.has_table_privilege(o, 'select') and not pg_catalog.row_security_active(o) "
    "then o::pg_catalog.regclass::pg_catalog.text end";

}  // namespace

Losses losses_in(const Watch::Findings& findings) {
  Losses losses;
  for (const Watch::Finding& finding : findings) losses.push_back(finding.loss);
  return losses;
}

Watch::Watch(Backend& backend, Judge& judge, OldDatabase& database)
    : backend_(backend), judge_(judge), database_(database) {
  oids_ = "'{" + std::to_string(kPgAttribute) + "," + std::to_string(kPgClass);
  for (const auto& [oid, table] : database.tables) oids_ += "," + std::to_string(oid);
  oids_ += "}'::pg_catalog.oid[]";
  probe_ =
      "select o, i, u, d, case when d > 0 then " + std::string(kReadableName) +
      " end, pg_catalog.current_setting('track_counts') from (select o, "
      "pg_catalog.pg_stat_get_xact_tuples_inserted(o) i, pg_catalog.pg_stat_get_xact_tuples_updated(o) u, "
      "pg_catalog.pg_stat_get_xact_tuples_deleted(o) d from (select pg_catalog.unnest(" +
      oids_ + ") o) t) t where i + u + d > 0 or o = " + std::to_string(kPgClass);
}

// The counters still hold what the connection's earlier transactions did, and what was rolled back to a
// savepoint, so only their rise is counted. TRUNCATE makes them fall.
void Watch::probe(bool counts) {
  backend_.run_often(probe_, [this, counts](const Backend::Rows& rows) {
    CountsByTable now;
    for (const Row& row : rows) {
      const Oid table = leading_number(row.at(0));
      const Counts is =
          now[table] = {leading_number(row.at(1)), leading_number(row.at(2)), leading_number(row.at(3))};
      const Counts was = state_.last[table];
      state_.names[table] = row.at(4);
      state_.is_blind = state_.is_blind || row.at(5) != "on";
      if (!counts) continue;
      Counts& counted = state_.counted[table];
      counted.inserted += std::max<int64_t>(is.inserted - was.inserted, 0);
      counted.updated += std::max<int64_t>(is.updated - was.updated, 0);
      counted.deleted += std::max<int64_t>(is.deleted - was.deleted, 0);
    }
    state_.last = std::move(now);
  });
}

void Watch::prepare_for(const Statement& statement) {
  if (!std::exchange(state_.is_armed, true)) probe(false);
  state_.may_truncate = state_.may_truncate || statement.kind != Statement::Kind::kAlters;
  if (statement.kind < Statement::Kind::kAlters || std::exchange(state_.has_files, true)) return;
  backend_.run(
      Reader::kOnBehalf,
      "select oid, relfilenode from pg_catalog.pg_class where pg_catalog.age(xmin) > 0 and oid = any(" +
          oids_ + ")",
      [this](const Backend::Rows& rows) {
        for (const Row& row : rows) state_.files[leading_number(row.at(0))] = row.at(1);
      });
}

void Watch::savepoint(const std::string& name) {
  if (is_armed()) {
    probe(true);
    backend_.settle();
  }
  if (!backend_.has_failed()) state_.savepoints.emplace_back(name, state_.counted);
}

void Watch::release(const std::string& name) {
  auto& savepoints = state_.savepoints;
  const auto found =
      std::find_if(savepoints.rbegin(), savepoints.rend(), [&](auto& each) { return each.first == name; });
  if (found != savepoints.rend()) savepoints.erase(found.base() - 1, savepoints.end());
}

void Watch::roll_back_to(const std::string& name) {
  auto& savepoints = state_.savepoints;
  const auto found =
      std::find_if(savepoints.rbegin(), savepoints.rend(), [&](auto& each) { return each.first == name; });
  if (found == savepoints.rend()) return;
  state_.counted = found->second;
  savepoints.erase(found.base(), savepoints.end());
  if (is_armed()) probe(false);
}

Watch::Finding Watch::finding(Oid table, Loss::Kind kind, int64_t rows) const {
  const int64_t column = kind == Loss::Kind::kDropTable ? kWholeTable : kItsRows;
  return {table, column, {.kind = kind, .table = database_.tables.at(table).name, .rows = rows}};
}

std::optional<int64_t> Watch::rows_if_all_new(Oid table, const std::string& name) {
  const int64_t inserted = state_.counted[table].inserted;
  const auto rows = backend_.query(Reader::kOnBehalf,
                                   "select pg_catalog.count(*), pg_catalog.bool_or(pg_catalog.age(xmin) > 0) "
                                   "from (select xmin from only " +
                                       name + " limit " + std::to_string(inserted + 1) + ") t");
  if (!rows || rows->at(0).at(1) == "t" || leading_number(rows->at(0).at(0)) > inserted) return std::nullopt;
  return leading_number(rows->at(0).at(0));
}

int64_t Watch::count_rows(Reader reader, const std::string& name) {
  const auto rows =
      name.empty() ? std::nullopt : backend_.query(reader, "select pg_catalog.count(*) from only " + name);
  return rows ? leading_number(rows->at(0).at(0)) : Loss::kUnknown;
}

void Watch::find_in_catalog(Findings& findings) {
  const auto has_changed = [this](Oid catalog) {
    return state_.counted[catalog].updated + state_.counted[catalog].deleted > 0;
  };
  if (!has_changed(kPgClass) && !has_changed(kPgAttribute)) return;
  const auto locked = backend_.query(Reader::kOnBehalf,
                                     "select o, c.relfilenode, " + std::string(kReadableName) +
                                         ", a.attnum from (select relation o from pg_catalog.pg_locks where "
                                         "pid = pg_catalog.pg_backend_pid() and "
                                         "mode = 'AccessExclusiveLock' and relation = any(" +
                                         oids_ +
                                         ")) l left join pg_catalog.pg_class c on c.oid = o left join "
                                         "pg_catalog.pg_attribute a on a.attrelid = o "
                                         "and a.attisdropped and pg_catalog.age(a.xmin) <= 0 order by 1, 4");
  Oid previous = 0;
  for (const Row& row : locked.value_or(Backend::Rows())) {
    const Oid table = leading_number(row.at(0));
    const int64_t column = leading_number(row.at(3));
    if (!database_.tables.contains(table)) continue;
    if (column != 0 && column <= database_.tables.at(table).columns) {
      findings.push_back(finding(table, Loss::Kind::kDropColumn));
      findings.back().column = column;
    }
    if (std::exchange(previous, table) == table) continue;
    if (row.at(1).empty()) {
      findings.push_back(finding(table, Loss::Kind::kDropTable));
    } else if (row.at(1) != state_.files[table] && !state_.excused.contains({table, kItsRows})) {
      // A table also gets a new file when it is rewritten, and then it keeps its rows.
      if (!row.at(2).empty() && !rows_if_all_new(table, row.at(2))) continue;
      if (state_.may_truncate) {
        findings.push_back(finding(table, Loss::Kind::kTruncate));
      } else {
        state_.excused.insert({table, kItsRows});
      }
    }
  }
  std::erase_if(findings, [this](const Finding& each) {
    return state_.excused.contains({each.table, each.column});
  });
}

// Deleting a table's only row is no more than any other small delete.
void Watch::find_emptied(Findings& findings) {
  for (auto& [table, counts] : state_.counted) {
    if (!database_.tables.contains(table) || counts.deleted == counts.cleared || state_.names[table].empty())
      continue;
    const std::optional<int64_t> left =
        backend_.has_failed() ? std::nullopt : rows_if_all_new(table, state_.names[table]);
    const int64_t before = left.value_or(0) - counts.inserted + counts.deleted;
    if (left && before - database_.added_to(table) > 1) {
      findings.push_back(finding(table, Loss::Kind::kEmpty, before));
      findings.back().loss.of = before;
      continue;
    }
    if (left) {
      database_.add(table, -before);
      counts = {.inserted = *left};
    }
    counts.cleared = counts.deleted;
  }
}

Watch::Findings Watch::priced_rows() const {
  Findings findings;
  for (const auto& [table, counts] : state_.counted) {
    if (!database_.tables.contains(table)) continue;
    if (counts.deleted > 0) findings.push_back(finding(table, Loss::Kind::kDelete, counts.deleted));
    if (counts.updated > 0) findings.push_back(finding(table, Loss::Kind::kUpdate, counts.updated));
  }
  return findings;
}

// A table that has only the run's own rows costs nothing.
void Watch::size_up(Findings& priced) {
  for (Finding& each : priced) {
    const auto name =
        backend_.query(Reader::kOnBehalf, "select " + std::string(kReadableName) + " from (select " +
                                              std::to_string(each.table) + "::pg_catalog.oid o) t");
    const int64_t rows = name ? count_rows(Reader::kOnBehalf, name->at(0).at(0)) : Loss::kUnknown;
    const Counts& counts = state_.counted[each.table];
    if (rows != Loss::kUnknown) each.loss.of = rows - counts.inserted + counts.deleted;
  }
  std::erase_if(priced, [this](const Finding& each) {
    return each.loss.of != Loss::kUnknown && each.loss.of <= database_.added_to(each.table);
  });
}

Watch::Findings Watch::look(bool commits) {
  // A deferred trigger would otherwise fire after the count.
  if (commits) backend_.run(Reader::kOnBehalf, "SET CONSTRAINTS ALL IMMEDIATE");
  probe(true);
  backend_.sync();
  backend_.settle();
  Findings findings;
  if (!backend_.has_failed()) find_in_catalog(findings);
  find_emptied(findings);
  if (backend_.has_failed()) return {};
  if (state_.is_blind)
    findings.push_back({.loss = Loss::unreadable("what a transaction does with track_counts off")});

  Findings priced = priced_rows();
  std::erase_if(priced, [&](const Finding& each) {
    return std::ranges::any_of(
        findings, [&](const Finding& graver) { return graver.table == each.table && graver.column <= 0; });
  });
  bool fits = findings.empty() && judge_.fits(database_.name, losses_in(priced), commits);
  if (!fits) {
    size_up(priced);
    fits = findings.empty() && judge_.fits(database_.name, losses_in(priced), commits);
  }
  if (backend_.has_failed()) return {};
  if (!fits) {
    findings.insert(findings.end(), priced.begin(), priced.end());
    return findings;
  }
  state_.may_truncate = false;
  for (const auto& [table, counts] : state_.counted) {
    if (commits && counts.inserted != counts.deleted) database_.add(table, counts.inserted - counts.deleted);
  }
  return {};
}

void Watch::complete(Findings& findings) {
  constexpr size_t kMostCounted = 100;
  size_t counted = 0;
  for (auto& [table, column, loss] : findings) {
    if (loss.rows != Loss::kUnknown || table == 0 || ++counted > kMostCounted) continue;
    const auto names = backend_.query(
        Reader::kBerm, "select " + std::string(kReadableName) +
                           ", (select attname from pg_catalog.pg_attribute where attrelid = o and attnum = " +
                           std::to_string(column) + ") from (select " + std::to_string(table) +
                           "::pg_catalog.oid o) t");
    if (!names) continue;
    if (column > 0) loss.detail = names->at(0).at(1);
    loss.rows = count_rows(Reader::kBerm, names->at(0).at(0));
  }
  std::erase_if(findings, [this](const Finding& each) {
    return each.loss.kind == Loss::Kind::kTruncate && each.loss.rows != Loss::kUnknown &&
           each.loss.rows <= database_.added_to(each.table);
  });
}

void Watch::resume() { probe(false); }

void Watch::excuse(const Findings& findings) {
  state_.is_blind = false;
  for (const auto& [table, column, loss] : findings) {
    if (!loss.is_priced() && loss.kind != Loss::Kind::kEmpty) state_.excused.insert({table, column});
    if (loss.kind == Loss::Kind::kEmpty || loss.kind == Loss::Kind::kTruncate)
      database_.add(table, INT64_MIN / 2);
    if (column <= 0) state_.counted[table] = {.inserted = state_.counted[table].inserted};
  }
}

}  // namespace berm::postgres
