#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/proxy/databases/postgres/statement.h"
#include "launcher/proxy/databases/postgres/wire.h"

namespace berm::postgres {

// The server's side of a session, shared between the client's messages and berm's own queries. The server
// answers in order, so a queue says whom each reply is for. Any member that waits may throw Hangup.
//
// berm's queries use a name of their own and the extended protocol, since a simple query would destroy the
// client's unnamed statement.
class Backend {
 public:
  using Rows = std::vector<Row>;
  using OnRows = std::function<void(const Rows&)>;

  enum class Reader : uint8_t {
    kClient,
    kOnBehalf,  // berm, but an error or a notice is the client's
    kBerm,
  };

  struct Sending {
    Reader reader = Reader::kClient;
    bool is_digested = false;
    bool passes_ready = false;   // its ReadyForQuery goes to the client
    std::function<void()> undo;  // called if it fails or is skipped
  };

  explicit Backend(Sides& sides);

  // A message that the server will answer, or Flush.
  void send(std::string_view message, Sending sending);
  // `on_rows` is called as the replies come, unless the query fails or is skipped.
  void run(Reader reader, std::string_view sql, OnRows on_rows = nullptr);
  // The same for the one query that is run so often that it stays prepared.
  void run_often(std::string_view sql, OnRows on_rows);
  void sync() { send(framed('S', ""), {.reader = Reader::kBerm}); }
  // One of berm's queries from start to finish. Nothing if it failed.
  std::optional<Rows> query(Reader reader, std::string_view sql);

  // Handles the replies that have come.
  void receive();
  // Waits for every reply.
  void settle();
  // Waits until status() is true of all batches but the one that is being sent.
  void await_ready();
  size_t readies_due() const { return readies_due_; }
  // Whether what was sent last is answered by a ReadyForQuery.
  bool is_at_ready() const { return is_at_ready_; }
  // Has the ReadyForQuery of the simple query just sent go to the client, if nothing else is outstanding.
  bool pass_last_ready();

  // 'I', 'T' or 'E', as in ReadyForQuery, once what was sent has succeeded.
  char status() const { return status_; }
  void expect_status(char status) { status_ = status; }

  // Whether the client has had an error in this batch, so that the rest of it is to be dropped.
  bool has_failed() const { return failed_; }
  // Whether that error was about a message of the client's own.
  bool has_failed_by_itself() const { return failed_by_itself_; }
  // Gives the client an error of berm's own, in place of a CommandComplete that is held back.
  void fail(const std::string& error);
  // The error was withheld, and the batch goes on.
  void recover() { failed_ = false; }
  // Ends the batch for the client.
  void announce_ready();
  // Until the end of the batch, the latest CommandComplete is held back until more follows it.
  void hold_tags() { holds_tags_ = true; }
  void release_tag();

  // Takes note of a ParameterStatus.
  void note_parameter(std::string_view message);
  const std::string& own_name() const { return own_name_; }

  Dialect dialect;
  bool keeps_prepared = true;  // false behind a pooler, which lends the server to others
  bool is_prepared = false;
  // While berm has begun the transaction, the client is not warned of that, and an error which only that
  // caused is left in `withheld`.
  bool is_wrapping = false;
  std::string withheld;
  uint64_t errors = 0;
  // Of the rows and tags that answered what is digested.
  uint64_t digest = 0;

 private:
  struct Expected {
    char type;
    Sending sending;
    OnRows on_rows;
  };

  void execute(Reader reader, const std::string& statement, OnRows on_rows,
               const std::function<void()>& undo);
  void wait_until(const std::function<bool()>& done);
  void pass_copy_data();
  void handle(std::string_view message);
  void handle_error(std::string_view message);
  void to_client(std::string_view message);

  Sides& sides_;
  const std::string own_name_;
  std::deque<Expected> expected_;
  size_t readies_due_ = 0;
  Rows rows_;
  char status_ = 'I';
  bool is_at_ready_ = true;
  bool failed_ = false;
  bool failed_by_itself_ = false;
  bool copying_ = false;
  bool holds_tags_ = false;
  std::string held_tag_;
  bool escapes_in_strings_ = false;
  bool has_unsafe_encoding_ = false;
};

}  // namespace berm::postgres
