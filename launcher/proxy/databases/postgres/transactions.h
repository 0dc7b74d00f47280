#pragma once

#include <optional>
#include <string>

#include "launcher/proxy/databases/postgres/recording.h"
#include "launcher/proxy/databases/postgres/watch.h"

namespace berm::postgres {

// Sees to it that nothing is committed before it has been measured. A statement that may write and is in no
// transaction is wrapped in one of berm's, which ends with the client's batch.
class Transactions {
 public:
  // `database` is null if nothing in it needs guarding.
  Transactions(Backend& backend, Judge& judge, const Past::Databases& old_databases, OldDatabase* database);

  // A Bind runs code too. `parse` is "" if it is not known.
  void bind(const Statement& statement, std::string_view message, std::string_view parse);
  // A Query, an Execute or a FunctionCall. `is_bound` if bind() has just seen it.
  void execute(const Statement& statement, std::string_view text, std::string_view message, bool is_bound);
  // Any other message of a batch.
  void pass(std::string_view message, std::function<void()> undo = nullptr);
  // Makes one transaction of statements that are sent one by one.
  void join_statements();
  // At a Sync, or after a Query.
  void end_batch(bool is_sync);

 private:
  using Reader = Backend::Reader;

  bool is_watched(const Statement& statement) const { return watch_ && statement.may_write(); }
  void prepare_for(const Statement& statement);
  void catch_up();
  void wrap();
  void send(std::string_view message);
  void begin(std::string_view text, std::string_view message);
  void end(const Statement& statement, std::string_view text, std::string_view message);
  void mark(const Statement& statement, std::string_view message);
  void admit_drop(const std::string& name);
  void admit_unreadable(const std::string& what);
  void vet(bool commits);
  void finish_wrapped();
  void roll_back();
  void refuse(std::string_view code, const std::string& reason);

  Backend& backend_;
  Judge& judge_;
  const Past::Databases& old_databases_;
  OldDatabase* const database_;
  std::optional<Watch> watch_;
  Recording recording_;

  bool wrapped_ = false;
  bool has_begun_ = false;  // the server has answered berm's BEGIN
  bool has_savepoints_ = false;
  bool was_replayed_ = false;
  // Of the batch.
  bool look_due_ = false;
  size_t executed_ = 0;
  bool ends_in_execute_ = false;
};

}  // namespace berm::postgres
