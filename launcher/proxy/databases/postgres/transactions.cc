#include "launcher/proxy/databases/postgres/transactions.h"

#include <algorithm>
#include <utility>

namespace berm::postgres {
namespace {

using StatementKind = Statement::Kind;

constexpr std::string_view kInsufficientPrivilege = "42501";
// Which tells a client that the same transaction may work if it is tried again.
constexpr std::string_view kSerializationFailure = "40001";

}  // namespace

Transactions::Transactions(Backend& backend, Judge& judge, const Past::Databases& old_databases,
                           OldDatabase* database)
    : backend_(backend),
      judge_(judge),
      old_databases_(old_databases),
      database_(database),
      recording_(backend) {
  if (database != nullptr) watch_.emplace(backend, judge, *database);
}

void Transactions::catch_up() {
  backend_.await_ready();
  if (backend_.status() != 'I') return;
  if (watch_) watch_->disarm();
  recording_.abandon();
  wrapped_ = has_savepoints_ = look_due_ = false;
}

void Transactions::wrap() {
  // What the batch has run so far joins the transaction, and is not recorded.
  if (executed_ == 0) recording_.start("BEGIN");
  has_begun_ = false;
  backend_.run(Reader::kOnBehalf, "BEGIN", [this](const Backend::Rows&) { has_begun_ = true; });
  backend_.expect_status('T');
  wrapped_ = backend_.is_wrapping = true;
}

void Transactions::join_statements() {
  catch_up();
  if (backend_.status() == 'I' && !backend_.has_failed()) wrap();
}

void Transactions::prepare_for(const Statement& statement) {
  if (statement.kind == StatementKind::kDropDatabase) admit_drop(statement.name);
  if (statement.kind == StatementKind::kUnreadable)
    admit_unreadable("a statement that its parser does not know");
  if (!is_watched(statement)) return;
  join_statements();
  if (backend_.status() != 'T' || backend_.has_failed()) return;
  watch_->prepare_for(statement);
  // The sooner a loss is found, the less there is to make again after a yes.
  look_due_ = look_due_ || statement.kind > StatementKind::kWrites;
}

void Transactions::bind(const Statement& statement, std::string_view message, std::string_view parse) {
  ends_in_execute_ = false;
  prepare_for(statement);
  if (backend_.has_failed()) return;
  if (statement.kind != StatementKind::kCommit) recording_.add_bind(message, parse);
  backend_.send(message, {});
}

void Transactions::pass(std::string_view message, std::function<void()> undo) {
  ends_in_execute_ = ends_in_execute_ && message[0] == 'H';
  if (message[0] == 'C' && body_of(message).starts_with('P')) recording_.add(message);
  backend_.send(message, {.undo = std::move(undo)});
}

void Transactions::send(std::string_view message) {
  recording_.add(message);
  backend_.send(message, {.is_digested = recording_.is_on()});
}

void Transactions::execute(const Statement& statement, std::string_view text, std::string_view message,
                           bool is_bound) {
  backend_.release_tag();
  if (!is_bound || is_watched(statement)) prepare_for(statement);
  if (backend_.has_failed()) return;
  ++executed_;
  ends_in_execute_ = true;
  if (statement.deallocates) backend_.is_prepared = false;
  switch (statement.kind) {
    case StatementKind::kBegin:
      return begin(text, message);
    case StatementKind::kCommit:
    case StatementKind::kRollback:
      return end(statement, text, message);
    case StatementKind::kSavepoint:
    case StatementKind::kRelease:
    case StatementKind::kRollbackTo:
      return mark(statement, message);
    default:
      break;
  }
  if (statement.copies_in || message[0] == 'F') recording_.abandon();
  send(message);
  if (statement.copies_in) backend_.settle();
}

void Transactions::begin(std::string_view text, std::string_view message) {
  catch_up();
  if (wrapped_) backend_.settle();  // it takes over berm's transaction, unless it is skipped
  if (backend_.has_failed()) return;
  if (backend_.status() != 'I') {
    wrapped_ = false;
    return send(message);
  }
  if (watch_ && executed_ == 1) recording_.start(text);
  backend_.send(message, {});
  backend_.expect_status('T');
}

void Transactions::end(const Statement& statement, std::string_view text, std::string_view message) {
  catch_up();
  was_replayed_ = false;
  if (watch_ && watch_->is_armed() && !backend_.has_failed()) {
    const bool commits = statement.kind == StatementKind::kCommit && backend_.status() == 'T';
    // It must not be skipped for an earlier error once the watch is off.
    if (executed_ > 1 || !commits) backend_.settle();
    if (commits && !backend_.has_failed()) {
      vet(true);
      // A COMMIT that fails ends its transaction, and one that is skipped does not.
      if (backend_.has_failed() && !backend_.has_failed_by_itself()) roll_back();
    }
  }
  if (backend_.has_failed()) return;
  if (was_replayed_ && message[0] == 'E') {
    // The client's portal went with the rollback.
    const std::string name = terminated(backend_.own_name());
    backend_.send(framed('P', name + terminated(text) + big_endian(0, 2)), {.reader = Reader::kOnBehalf});
    backend_.send(framed('B', name + name + std::string(6, '\0')), {.reader = Reader::kOnBehalf});
    backend_.send(framed('E', name + big_endian(0, 4)), {});
  } else {
    backend_.send(message, {});
  }
  const bool stays_open = statement.chains && backend_.status() != 'I';
  if (watch_) watch_->disarm();
  recording_.abandon();
  wrapped_ = has_savepoints_ = look_due_ = false;
  backend_.expect_status(stays_open ? 'T' : 'I');
}

// The server is waited for each time, since counts that are rolled back must be told from those that stay.
void Transactions::mark(const Statement& statement, std::string_view message) {
  if (!watch_) return send(message);
  catch_up();
  const bool is_open = backend_.status() != 'I';
  has_savepoints_ = true;
  if (statement.kind == StatementKind::kSavepoint && backend_.status() == 'T')
    watch_->savepoint(statement.name);
  if (backend_.has_failed()) return;
  send(message);
  if (!is_open || statement.kind == StatementKind::kSavepoint) return;
  backend_.settle();
  if (backend_.has_failed()) return;
  if (statement.kind == StatementKind::kRelease) return watch_->release(statement.name);
  backend_.expect_status('T');
  watch_->roll_back_to(statement.name);
}

void Transactions::admit_drop(const std::string& name) {
  catch_up();
  if (backend_.status() != 'I' || backend_.has_failed()) return;  // the server refuses it there
  const auto databases = backend_.query(Reader::kOnBehalf, "select oid, datname from pg_catalog.pg_database");
  for (const Row& row : databases.value_or(Backend::Rows())) {
    const auto old = old_databases_.find(leading_number(row.at(0)));
    // A name that is not UTF-8 has been parsed with question marks.
    const bool may_be_it =
        row.at(1) == name || (name.find('?') != std::string::npos && row.at(1).size() == name.size());
    if (!may_be_it || old == old_databases_.end()) continue;
    if (const auto refusal = judge_.hold(old->second, {{.kind = Loss::Kind::kDropDatabase}}))
      return refuse(kInsufficientPrivilege, *refusal);
  }
}

void Transactions::admit_unreadable(const std::string& what) {
  backend_.settle();
  if (backend_.has_failed()) return;
  if (const auto refusal = judge_.hold(database_ != nullptr ? database_->name : "", {Loss::unreadable(what)}))
    refuse(kInsufficientPrivilege, *refusal);
}

void Transactions::roll_back() {
  backend_.sync();
  backend_.settle();
  if (backend_.status() != 'I') backend_.query(Reader::kBerm, "ROLLBACK");
}

// As after any error, an open transaction can only be rolled back.
void Transactions::refuse(std::string_view code, const std::string& reason) {
  if (backend_.status() == 'T') backend_.query(Reader::kBerm, "berm refused a statement");
  backend_.fail(error_message("ERROR", code, reason));
}

void Transactions::vet(bool commits) {
  look_due_ = false;
  const Watch::Findings found = watch_.value().look(commits);
  if (found.empty()) return;
  const std::string attempt =
      nlohmann::json(losses_in(found)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  if (!database_->take_approval(attempt)) {
    recording_.freeze();
    roll_back();
    Watch::Findings real = found;
    watch_->complete(real);
    const auto refusal = real.empty() ? std::nullopt : judge_.admit(database_->name, losses_in(real));
    // After a no, the client may still go back to a savepoint.
    was_replayed_ = (!refusal || (has_savepoints_ && !commits)) && recording_.replay();
    if (was_replayed_) {
      watch_->resume();
    } else {
      roll_back();
      if (!commits) backend_.query(Reader::kBerm, "BEGIN");
    }
    if (refusal) return refuse(kInsufficientPrivilege, *refusal);
    if (!was_replayed_) {
      database_->keep_approval(attempt);
      return refuse(
          kSerializationFailure,
          "berm: this is allowed, but berm rolled the transaction back to find that out, and could not make "
          "it again with the same results. Nothing was changed. Run it again, and it will pass.");
    }
  }
  watch_->excuse(found);
  if (commits) vet(true);
}

void Transactions::finish_wrapped() {
  if (!backend_.has_failed() && watch_ && watch_->is_armed()) vet(true);
  if (!backend_.has_failed()) return backend_.run(Reader::kOnBehalf, "COMMIT");
  // If its BEGIN was skipped, so was the client's COMMIT before it, and the transaction is the client's.
  if (has_begun_) roll_back();
  // A procedure that commits by itself cannot be wrapped.
  if (backend_.withheld.empty() || executed_ != 1 || !ends_in_execute_ || !recording_.is_on()) return;
  backend_.withheld.clear();
  backend_.is_wrapping = false;
  backend_.recover();
  admit_unreadable("a procedure or statement that commits by itself");
  if (!backend_.has_failed()) recording_.send_bare();
}

void Transactions::end_batch(bool is_sync) {
  const bool is_plain = !wrapped_ && !look_due_ && !backend_.is_wrapping && !backend_.has_failed();
  if (is_plain && is_sync) {
    backend_.send(framed('S', ""), {.passes_ready = true});
  } else if (!is_plain || !backend_.pass_last_ready()) {
    backend_.hold_tags();
    if (wrapped_) {
      finish_wrapped();
    } else if (look_due_ && !backend_.has_failed()) {
      vet(false);
    }
    // An implicit transaction commits here, and may fail to.
    if (is_sync || !backend_.is_at_ready()) backend_.send(framed('S', ""), {.reader = Reader::kOnBehalf});
    backend_.settle();
    if (!backend_.withheld.empty()) backend_.fail(std::exchange(backend_.withheld, ""));
    backend_.announce_ready();
    catch_up();
  }
  wrapped_ = backend_.is_wrapping = look_due_ = ends_in_execute_ = false;
  executed_ = 0;
}

}  // namespace berm::postgres
