#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/databases/data_rules.h"
#include "launcher/guards/proxy/proxying.h"
#include "policy/network/database_servers.h"

namespace berm {

// Leads each connection to a guarded database through a relay in berm-proxy, and answers what that asks.
class Databases : public Guard {
 public:
  Databases(Gate& gate, EventBus& events, NetworkGuard& network, Proxying& proxy, uint64_t started_ns);

  bool guards_any() const { return reads_environment_ || !servers_.empty(); }
  void begin_turn() { rules_.begin_turn(); }

  // After every guard that could refuse the connection.
  std::optional<Refusal> review(Connect& connect) override;

 private:
  struct Connection {
    std::string server;
    std::string client;  // the server and the program
    Onward onward;
  };

  std::optional<DatabaseServer> server_for(const Connect& connect, const std::optional<Endpoint>& endpoint);
  bool is_runs_own(const Connect& connect, const std::optional<Endpoint>& endpoint, DatabaseKind kind);
  void converse(const Connection& connection, const Link& link, Caller& caller);
  void note_unopened(const Connection& connection, Caller& caller, bool surely);

  Gate& gate_;
  NetworkGuard& network_;
  Proxying& proxy_;
  DataRules rules_;
  const uint64_t started_ns_;
  std::vector<DatabaseServer> servers_;
  bool reads_environment_ = false;

  std::mutex mutex_;
  std::map<std::string, int> walkouts_;  // by client: how often in a row it has left after its TLS was opened
};

}  // namespace berm
