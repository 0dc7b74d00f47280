#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"
#include "launcher/gate/gate.h"
#include "launcher/guards/network/guard.h"

namespace berm {

// The `network` section in a run: verdicts on connections, lookups for the shim, and grants.
class Networking : public Guard, public Observer {
 public:
  // Throws Error.
  Networking(Gate& gate, EventBus& events, const std::string& run_directory);

  // Whether datagrams with an address, and so sendto and sendmsg, need a verdict.
  bool reviews_datagrams() const { return guard_.reviews_datagrams(); }
  NetworkGuard& guard() { return guard_; }

  void serve(ControlServer& control);
  // After the allowances in force have changed.
  void follow_allowances() { guard_.follow(gate_.rules().policy.network); }

  // For a known agent that reports its prompts. Before any review.
  void expect_errands() { expects_errands_ = true; }

  std::optional<Refusal> review(Connect& connect) override;
  void observe(const Event& event) override;

 private:
  std::optional<Refusal> excused(std::optional<Refusal> refusal, Caller& caller);
  nlohmann::json resolve(const nlohmann::json& request, const Peer& peer);
  nlohmann::json record_grant(const Peer& peer, RuleKey rule, const std::string& target);

  Gate& gate_;
  EventBus& events_;
  NetworkGuard guard_;
  bool expects_errands_ = false;
};

}  // namespace berm
