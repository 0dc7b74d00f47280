#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

#include "launcher/base/control/database_protocol.h"
#include "launcher/gate/gate.h"

namespace berm {

// The verdicts on what the relays find: `free`, `max_rows` and `on_destroy`. Thread-safe.
class DataRules {
 public:
  // What one statement or transaction would cost.
  struct Case {
    Caller& caller;
    std::string server;    // as in a `connect` event
    std::string database;  // "" for the connection as a whole
    Losses losses;         // the gravest first
    size_t count = 0;      // with those that are not listed,
    uint64_t other_rows = 0;

    uint64_t rows() const;
  };

  DataRules(Gate& gate, EventBus& events) : gate_(gate), events_(events) {}

  // Of a database, or of a server.
  bool is_free(const std::string& name) const;

  // Whether its rows are within the budget.
  bool fits(const Case& asked, bool charges);
  // May wait for a person. "" means yes; otherwise a sentence for the client.
  std::string hold(const Case& asked);
  // For the log and the agent: this client would not have its TLS opened.
  void report_unopened(Caller& caller, const std::string& server);

  // A person has sent a prompt, and budgets start over.
  void begin_turn();

 private:
  Event event_for(const Case& asked);
  Refusal refusal_for(const Case& asked);
  std::string decide(const Case& asked);

  Gate& gate_;
  EventBus& events_;
  std::mutex mutex_;
  uint64_t rows_used_ = 0;
  // By server and what could not be read.
  std::set<std::string> trusted_;
  std::set<std::string> being_asked_;
  std::condition_variable answered_;
};

}  // namespace berm
