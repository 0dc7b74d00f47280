#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "launcher/proxy/databases/postgres/transactions.h"

namespace berm::postgres {

// Reads the client's messages once it has logged in, and knows which statement each one runs.
class Session {
 public:
  // `reads_may_call` if some view or policy calls a function of the database's own.
  Session(Sides& sides, Backend& backend, Transactions& transactions, bool reads_may_call)
      : sides_(sides), backend_(backend), transactions_(transactions), reads_may_call_(reads_may_call) {}

  // Ends by throwing Hangup.
  [[noreturn]] void run();

 private:
  struct Prepared {
    Statement statement;
    std::string parse;  // the message
    std::string_view text() const;
    uint64_t batch = 0;
  };
  using Shared = std::shared_ptr<const Prepared>;
  using ByName = std::map<std::string, Shared, std::less<>>;

  void handle(std::string_view message);
  const std::vector<Statement>& classified(std::string_view query);
  Statement as_it_runs(Statement statement);
  void query(std::string_view message);
  void parse(std::string_view message);
  void bind(std::string_view message);
  void execute(std::string_view message);
  void close(std::string_view message);
  std::function<void()> replace_statement(std::string_view name, const Shared& prepared);

  Sides& sides_;
  Backend& backend_;
  Transactions& transactions_;
  bool reads_may_call_;
  ByName statements_;
  ByName portals_;
  uint64_t batch_ = 0;
  std::unordered_map<std::string, std::vector<Statement>> known_;  // by query
  std::vector<Statement> latest_;
};

}  // namespace berm::postgres
