#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "launcher/base/control/link.h"
#include "launcher/guards/proxy/dialer.h"
#include "launcher/guards/proxy/spending.h"
#include "launcher/guards/proxy/tokens.h"
#include "policy/git/push_commands.h"
#include "policy/network/request_rules.h"

namespace berm {

// The process behind a connection that the proxy serves. It waits for as long as the proxy does.
class ProxiedCaller : public Caller {
 public:
  // `process` is 0 if the connection is not the run's.
  ProxiedCaller(const Link& link, pid_t client, std::optional<ProcessFacts> facts) : link_(link) {
    pid = tid = client;
    process = std::move(facts);
  }
  bool gave_up() override { return link_.is_closed(); }

 private:
  const Link& link_;
};

// Answers what the proxy asks about one connection. See ProxyQuestion.
class ProxyConversation {
 public:
  struct Services {
    Gate& gate;
    EventBus& events;
    const Dialer& dialer;
    const OpenedHosts& opened;
    const RequestRules& rules;
    const Tokens& tokens;
    Spending& spending;
  };

  // `server` is empty until the proxy has dialed, unless the connection was diverted.
  ProxyConversation(const Services& services, Caller& caller, Server server = {})
      : services_(services), caller_(caller), server_(std::move(server)) {}

  // Returns when the proxy has no more to ask.
  void hold(const Link& link);

 private:
  void answer(const Link& link, const nlohmann::json& question);
  void dial(const Link& link, const nlohmann::json& question);
  std::vector<Destination> readings_of(const HttpRequest& request) const;
  nlohmann::json admit(const HttpRequest& request);
  nlohmann::json told(const std::string& refusal) const;
  nlohmann::json judge_push(const std::vector<RefUpdate>& updates);
  nlohmann::json refuse_download();
  nlohmann::json reserve(const ModelRequest& request);
  Event model_event();
  void finish(int status, const std::optional<Usage>& usage);

  const Services& services_;
  Caller& caller_;
  Server server_;

  // Of the request under way.
  std::optional<Event> event_;
  std::string method_;
  const Rule* no_downloads_ = nullptr;
  std::optional<Spending::Ticket> ticket_;
};

}  // namespace berm
