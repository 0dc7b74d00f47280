#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "launcher/gate/gate.h"
#include "launcher/guards/proxy/opened_hosts.h"
#include "launcher/guards/proxy/prices.h"

namespace berm {

// The `spend` section: what a run's requests to models have cost, and its ceilings. Thread-safe.
//
// A request first reserves the most that it is likely to cost. It starts only while what is spent and
// reserved is below every ceiling, so requests in flight together pass one by no more than the last of them.
class Spending {
 public:
  struct Amount {
    uint64_t tokens = 0;
    uint64_t cost = 0;  // in billionths of a dollar
  };

  struct Ticket {
    ModelRequest request;
    Amount reserved;
  };

  Spending(Gate& gate, EventBus& events);

  // Rules about hosts: the policy's, and where variables such as ANTHROPIC_BASE_URL point.
  const std::vector<std::string>& hosts() const { return hosts_; }
  bool meters(const Destination& server) const;

  // May wait for other requests, or for a person. If it gives nothing, `event` has the refusal.
  std::optional<Ticket> reserve(const ModelRequest& request, Event& event, Caller& caller);
  // Must follow every ticket. With a usage it publishes `event`.
  void settle(const Ticket& ticket, const std::optional<Usage>& usage, Event event);

  // A person has sent a prompt.
  void begin_turn();

  // "models cost $0.42 for 12034 tokens; spend.max_cost is $5.00", or "" if none is metered.
  std::string text();

 private:
  struct Ceiling {
    RuleKey key;
    uint64_t Amount::*measure;
    uint64_t step;  // the policy's figure, by which each yes raises it
    uint64_t limit;
    uint64_t spent = 0;
  };

  static std::string amount_text(const Ceiling& ceiling, uint64_t amount);
  Refusal refusal_at(const Ceiling& ceiling) const;

  Gate& gate_;
  EventBus& events_;
  const Policy::Spend spend_;
  std::vector<std::string> hosts_;
  std::vector<HostPattern> patterns_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Ceiling> ceilings_;
  Amount spent_;
  Amount reserved_;
  bool asking_ = false;
  std::string unpriced_;  // the latest model that had no price
};

}  // namespace berm
