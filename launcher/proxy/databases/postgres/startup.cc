#include "launcher/proxy/databases/postgres/startup.h"

#include "launcher/proxy/databases/postgres/scram.h"
#include "launcher/proxy/databases/postgres/session.h"

namespace berm::postgres {
namespace {

using From = Sides::From;

// What a first message has in place of a version.
constexpr uint64_t kCancelRequest = 80877102;
constexpr uint64_t kTlsRequest = 80877103;
constexpr uint64_t kGssRequest = 80877104;

// Of an Authentication message.
enum AuthenticationStep : uint8_t { kOk = 0, kPassword = 3, kSasl = 10, kSaslContinue = 11, kSaslFinal = 12 };

// One row for each database. A server is known by when it started, however it is reached.
constexpr const char* kGreeting =
    "select oid, datname, datname = pg_catalog.current_database(), "
    "pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time())::pg_catalog.numeric(20, 5), "
    "pg_catalog.pg_backend_pid(), "
    "exists (select from pg_catalog.pg_proc p where oid > 16383 and prolang > 13 and prorettype <> 2279 and "
    "exists (select from pg_catalog.pg_depend where refclassid = 1255 and refobjid = p.oid and deptype = "
    "'n') and "
    "not exists (select from pg_catalog.pg_depend where classid = 1255 and objid = p.oid and deptype = 'e')) "
    "from pg_catalog.pg_database";

constexpr const char* kTables =
    "select oid, oid::pg_catalog.regclass, relnatts from pg_catalog.pg_class "
    "where oid > 16383 and relkind = 'r' and relpersistence <> 't'";

// It has no type.
std::string first_message(Sides& sides) {
  constexpr uint64_t kLongest = 10'000;
  for (;; sides.wait(From::kClient)) {
    std::string_view head = sides.client.unread();
    if (head.size() < 8) continue;
    const uint64_t length = take_big_endian(head, 4);
    if (length < 8 || length > kLongest) return "";
    if (sides.client.unread().size() >= length) return std::string(sides.client.unread().substr(0, length));
  }
}

bool replicates_physically(std::string_view parameters) {
  bool is_physical = false;
  while (parameters.size() > 1) {
    const std::string_view name = take_terminated(parameters), value = take_terminated(parameters);
    if (name == "replication")
      is_physical = value == "true" || value == "on" || value == "yes" || value == "1";
  }
  return is_physical;
}

// Goes as far as the startup message. False if the connection has been seen through without being read.
bool negotiate(const DatabaseConnection& connection) {
  Sides& sides = connection.sides;
  for (;;) {
    const std::string message = first_message(sides);
    if (message.empty()) return ask_to_pass_unread(connection, "how this connection begins"), false;
    std::string_view rest = std::string_view(message).substr(4);
    const uint64_t code = take_big_endian(rest, 4);
    sides.client.take(message.size());
    if (code == kGssRequest) {
      sides.client.put("N");
      continue;
    }
    sides.server.put(message);
    // Neither of these can run SQL.
    if (code == kCancelRequest || (code != kTlsRequest && replicates_physically(rest)))
      return sides.pass_unread(), false;
    if (code != kTlsRequest) return true;
    while (sides.server.unread().empty()) sides.wait(From::kServer);
    const char answer = sides.server.unread()[0];
    if (answer == 'S' && connection.checks_tls) return ask_to_pass_unread(connection, kCheckedTls), false;
    if (answer != 'S' && answer != 'N') return sides.client.put(sides.server.unread()), false;
    sides.server.take(1);
    sides.client.put({&answer, 1});
    if (answer == 'S') connection.opener.open(sides, connection.judge);
  }
}

std::string next_message(Sides& sides, Side& side) {
  while (peek(side).empty()) sides.wait(&side == &sides.client ? From::kClient : From::kServer);
  std::string message(peek(side));
  side.take(message.size());
  return message;
}

// Each end sees another certificate, so a SCRAM that binds to the channel, or says that it could have, fails.
// berm therefore asks the client for the password, inside TLS, and does SCRAM itself.
Scram begin_scram(const DatabaseConnection& connection) {
  Sides& sides = connection.sides;
  sides.client.put(framed('R', big_endian(kPassword, 4)));
  std::string answer;
  try {
    answer = next_message(sides, sides.client);
  } catch (const Hangup&) {  // NOLINT(bugprone-empty-catch): the same as any other answer
  }
  if (!answer.starts_with('p')) {
    connection.judge.unopened(false);  // psql also leaves here, to ask for the password
    throw Hangup{};
  }
  std::string_view body = body_of(answer);
  Scram scram{std::string(take_terminated(body))};
  const std::string first = scram.first_message();
  sides.server.put(framed('p', terminated("SCRAM-SHA-256") + big_endian(first.size(), 4) + first));
  return scram;
}

// Goes as far as the first ReadyForQuery, which it keeps back. Returns the process id that the server gave.
uint64_t log_in(const DatabaseConnection& connection, Backend& backend) {
  Sides& sides = connection.sides;
  std::optional<Scram> scram;
  uint64_t process = 0;
  for (;;) {
    // Whatever else the client has sent ahead waits for the session.
    for (std::string_view message; (message = peek(sides.client)).starts_with('p');) {
      sides.server.put(message);
      sides.client.take(message.size());
    }
    if (peek(sides.server).empty()) {
      sides.wait(peek(sides.client).empty() ? From::kEither : From::kServer);
      continue;
    }
    const std::string message = next_message(sides, sides.server);
    std::string_view body = body_of(message);
    const uint64_t step = message[0] == 'R' ? take_big_endian(body, 4) : uint64_t{kPassword};
    if (message[0] == 'Z') return process;
    if (message[0] == 'K') process = take_big_endian(body, 4);
    if (message[0] == 'S') backend.note_parameter(message);
    if (step == kSasl && body.find("-PLUS") != std::string_view::npos) {
      scram.emplace(begin_scram(connection));
    } else if (scram && step == kSaslContinue) {
      sides.server.put(framed('p', scram->final_message(body)));
    } else if (scram && message[0] == 'R') {
      scram->check(step == kSaslFinal ? body : "");
      scram.reset();
    } else {
      sides.client.put(message);
    }
  }
}

// Null if nothing in it needs guarding.
OldDatabase* old_database(const DatabaseConnection& connection, Backend& backend, Past& past,
                          const std::string& server, const Past::Databases& old_databases, Oid oid) {
  const auto old = old_databases.find(oid);
  if (connection.judge.is_free(old == old_databases.end() ? "" : old->second) || old == old_databases.end())
    return nullptr;
  OldDatabase* database = past.find(server, oid);
  if (database == nullptr) {
    const auto rows = backend.query(Backend::Reader::kBerm, kTables);
    if (!rows) throw Hangup{"the server would not list its tables"};
    OldDatabase::Tables tables;
    for (const Row& row : *rows) tables[leading_number(row.at(0))] = {row.at(1), leading_number(row.at(2))};
    database = &past.remember(server, oid, old->second, tables);
  }
  return database->tables.empty() ? nullptr : database;
}

void serve(const DatabaseConnection& connection, Past& past) {
  if (!negotiate(connection)) return;
  Backend backend(connection.sides);
  const uint64_t process = log_in(connection, backend);
  const auto greeting = backend.query(Backend::Reader::kBerm, kGreeting);
  if (!greeting || greeting->empty()) {
    const auto refusal =
        connection.judge.hold("", {Loss::unreadable("a server without PostgreSQL's catalog")});
    if (refusal) throw Hangup{*refusal};
    backend.announce_ready();
    return connection.sides.pass_unread();
  }
  Past::Databases databases;
  Oid current = 0;
  for (const Row& row : *greeting) {
    databases[leading_number(row.at(0))] = row.at(1);
    if (row.at(2) == "t") current = leading_number(row.at(0));
  }
  const Row& facts = greeting->front();
  backend.keeps_prepared = facts.at(4) == std::to_string(process);
  const Past::Databases& old_databases = past.databases_of(facts.at(3), databases);
  Transactions transactions(backend, connection.judge, old_databases,
                            old_database(connection, backend, past, facts.at(3), old_databases, current));
  backend.announce_ready();
  Session(connection.sides, backend, transactions, facts.at(5) == "t").run();
}

}  // namespace

void relay(const DatabaseConnection& connection, Past& past) {
  try {
    serve(connection, past);
  } catch (const Hangup& hangup) {
    if (!hangup.reason.empty())
      connection.sides.client.put(error_message("FATAL", "08P01", hangup.sentence()));
  }
}

}  // namespace berm::postgres
