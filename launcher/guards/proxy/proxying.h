#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/proxy/conversation.h"
#include "launcher/guards/proxy/doorway.h"
#include "launcher/guards/proxy/onward.h"
#include "launcher/guards/proxy/proxy_process.h"

namespace berm {

// Leads a run's connections through berm-proxy where the policy needs that: to let a program that does its
// own lookups reach a host by name, and to see the requests that rules, tokens and ceilings are about.
// Everything else stays a direct connection.
class Proxying : public Guard {
 public:
  // `program` is berm-proxy. Throws Error.
  Proxying(Gate& gate, EventBus& events, NetworkGuard& network, const Tokens& tokens, Spending& spending,
           std::string program);
  ~Proxying() override { end(); }

  bool opens_hosts() const { return !opened_.rules().empty(); }

  // Adds the variables that lead programs to the proxy and make them trust it. Throws Error.
  void introduce(std::vector<std::string>& environment, const std::string& temp_directory);
  void start();
  void end();

  // After every guard that could refuse the connection.
  std::optional<Refusal> review(Connect& connect) override;

  // Connects onward, and has the proxy stand in between by `order`. `converse` answers its questions, on a
  // thread of the connection's own.
  using Converse = std::function<void(const Link&, Caller&)>;
  std::optional<Refusal> lead(Connect& connect, const Onward& onward, RuleKey rule,
                              const nlohmann::json& order, const Converse& converse);

 private:
  void order_authority();
  void serve_proxy_client(Fd client);

  NetworkGuard& network_;
  const Policy policy_;  // its own copy, which `rules_` points into
  const RequestRules rules_;
  const OpenedHosts opened_;
  const Upstreams upstreams_;
  const Dialer dialer_;
  const ProxyConversation::Services services_;
  ProxyProcess process_;
  std::string roots_;  // until they are written for the run
  Endpoint endpoint_;
  Fd listener_;
  Doorway doorway_;
};

}  // namespace berm
