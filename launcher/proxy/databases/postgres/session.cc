#include "launcher/proxy/databases/postgres/session.h"

#include <algorithm>

namespace berm::postgres {
namespace {

// The server says where an error is by counting characters, so those of earlier statements become spaces.
std::string query_for(std::string_view query, size_t begin, size_t end) {
  constexpr size_t kMostPadded = 64 * 1024;
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  std::string text(begin > kMostPadded ? 0 : std::ranges::count_if(query.substr(0, begin), starts_character),
                   ' ');
  return framed('Q', terminated(text.append(query.substr(begin, end - begin))));
}

bool is_plain_sql(const Statement& statement) { return statement.kind <= Statement::Kind::kRuns; }

// Where statements can go to the server together, as one.
bool absorb(Statement& group, const Statement& next) {
  // Counting starts with a query, which SET TRANSACTION and LOCK must come before.
  if (!is_plain_sql(group) || !is_plain_sql(next) || group.may_write() < next.may_write()) return false;
  const bool is_mixed = next.may_write() && next.kind != group.kind;
  group.kind = std::max(group.kind, next.kind);
  if (group.kind == Statement::Kind::kAlters && is_mixed) group.kind = Statement::Kind::kRuns;
  group.copies_in = group.copies_in || next.copies_in;
  group.deallocates = group.deallocates || next.deallocates;
  group.end = next.end;
  return true;
}

}  // namespace

std::string_view Session::Prepared::text() const {
  if (parse.empty()) return {};
  std::string_view rest = body_of(parse);
  take_terminated(rest);
  return take_terminated(rest);
}

void Session::run() {
  for (std::string message;;) {
    backend_.receive();
    for (std::string_view next; !(next = peek(sides_.client)).empty();) {
      message = next;
      sides_.client.take(next.size());
      handle(message);
    }
    sides_.wait(Sides::From::kEither);
  }
}

void Session::handle(std::string_view message) {
  const char type = message[0];
  if (type == 'S') {
    ++batch_;
    return transactions_.end_batch(true);
  }
  if (type == 'X') {
    backend_.await_ready();
    sides_.server.put(message);
    throw Hangup{};
  }
  if (backend_.has_failed()) return;
  switch (type) {
    case 'Q':
      return query(message);
    case 'P':
      return parse(message);
    case 'B':
      return bind(message);
    case 'E':
      return execute(message);
    case 'C':
      return close(message);
    case 'D':
    case 'H':
      return transactions_.pass(message);
    case 'F':
      transactions_.execute({}, "", message, false);
      return transactions_.end_batch(false);
    case 'd':
    case 'c':
    case 'f':  // of a COPY that has failed, or of replication
      return sides_.server.put(message);
    default:
      throw Hangup{"a message is of no known type"};
  }
}

// Drivers send the same few queries again and again.
const std::vector<Statement>& Session::classified(std::string_view query) {
  constexpr size_t kLongestKept = 4096, kMostKept = 256;
  const bool is_kept = query.size() <= kLongestKept && query.find('(') != std::string_view::npos &&
                       query.find('\\') == std::string_view::npos;
  if (!is_kept) return latest_ = statements_in(query, backend_.dialect);
  if (known_.size() >= kMostKept) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(std::string(query));
  if (is_new) entry->second = statements_in(query, backend_.dialect);
  return entry->second;
}

Statement Session::as_it_runs(Statement statement) {
  reads_may_call_ = reads_may_call_ || statement.hides_calls;
  if (statement.kind == Statement::Kind::kReads && reads_may_call_) statement.kind = Statement::Kind::kWrites;
  // PREPARE gives a name to a statement of which nothing more is known.
  if (statement.kind == Statement::Kind::kHarmless && !statement.name.empty())
    statements_.erase(statement.name);
  return statement;
}

// A query of several statements is cut where transactions begin and end, so that berm can get in between.
void Session::query(std::string_view message) {
  std::string_view body = body_of(message);
  const std::string_view text = take_terminated(body);
  std::vector<Statement> groups;
  for (const Statement& each : classified(text)) {
    Statement statement = as_it_runs(each);
    if (groups.empty() || !absorb(groups.back(), statement)) groups.push_back(std::move(statement));
  }
  ++batch_;
  for (const Statement& group : groups) {
    if (&group != groups.data()) backend_.settle();
    const bool joins =
        groups.size() > 1 && (is_plain_sql(group) || group.kind == Statement::Kind::kDropDatabase);
    if (joins) transactions_.join_statements();
    if (backend_.has_failed()) break;
    transactions_.execute(
        group, text.substr(group.begin, group.end - group.begin),
        groups.size() == 1 ? message : std::string_view(query_for(text, group.begin, group.end)), false);
  }
  transactions_.end_batch(false);
}

std::function<void()> Session::replace_statement(std::string_view name, const Shared& prepared) {
  const auto set = [this](const std::string& key, const Shared& value) {
    if (value) {
      statements_[key] = value;
    } else {
      statements_.erase(key);
    }
  };
  const auto found = statements_.find(name);
  auto undo = [set, key = std::string(name), before = found == statements_.end() ? nullptr : found->second] {
    set(key, before);
  };
  set(std::string(name), prepared);
  return undo;
}

void Session::parse(std::string_view message) {
  std::string_view body = body_of(message);
  const std::string_view name = take_terminated(body);
  const std::vector<Statement>& statements = classified(take_terminated(body));
  // The server refuses more than one.
  const auto prepared = std::make_shared<const Prepared>(
      Prepared{statements.size() == 1 ? statements[0] : Statement(), std::string(message), batch_});
  transactions_.pass(message, replace_statement(name, prepared));
}

void Session::bind(std::string_view message) {
  static const Shared kUnknown = std::make_shared<const Prepared>();
  std::string_view body = body_of(message);
  const std::string_view portal = take_terminated(body), name = take_terminated(body);
  auto found = statements_.find(name);
  // Its Parse may yet turn out to have been skipped.
  if (found != statements_.end() && found->second->batch < batch_ &&
      found->second->batch + backend_.readies_due() >= batch_) {
    backend_.await_ready();
    found = statements_.find(name);
  }
  const Shared prepared = found == statements_.end() ? kUnknown : found->second;
  if (!portal.empty() && backend_.status() == 'I' && backend_.is_at_ready()) portals_.clear();
  portals_.insert_or_assign(std::string(portal), prepared);
  transactions_.bind(as_it_runs(prepared->statement), message, prepared->parse);
}

void Session::execute(std::string_view message) {
  std::string_view body = body_of(message);
  const auto found = portals_.find(take_terminated(body));
  if (found == portals_.end()) return transactions_.execute({}, "", message, false);
  const Shared prepared = found->second;
  transactions_.execute(as_it_runs(prepared->statement), prepared->text(), message, true);
}

void Session::close(std::string_view message) {
  std::string_view body = body_of(message);
  const bool is_statement = take_bytes(body, 1) == "S";
  const std::string_view name = take_terminated(body);
  transactions_.pass(message, is_statement ? replace_statement(name, nullptr) : nullptr);
}

}  // namespace berm::postgres
