#include "launcher/guards/credentials/lender.h"

#include <algorithm>

namespace berm {
namespace {

// Of the latest layer that lists it there, or -1.
int layer_of(const std::vector<Rule>& rules, const std::string& name) {
  int layer = -1;
  for (const Rule& rule : rules) layer = rule.text == name ? std::max(layer, rule.origin.layer) : layer;
  return layer;
}

bool is_lent(const Policy& policy, const std::string& name) {
  return layer_of(policy.credentials.lend, name) > layer_of(policy.credentials.ask, name) ||
         std::ranges::count(policy.allowances, Allowance{Allowance::Kind::kCredential, name}) != 0;
}

}  // namespace

bool Lender::offers(const std::string& name) const {
  const Policy& policy = gate_.rules().policy;
  return is_lent(policy, name) || layer_of(policy.credentials.ask, name) >= 0;
}

std::string Lender::borrow(const std::string& name, const std::string& purpose, Caller& caller) {
  const auto is_granted = [&] {
    const std::lock_guard lock(mutex_);
    return approved_.contains(name) || is_lent(gate_.rules().policy, name);
  };
  Event event = gate_.event_for(caller, Act::kCredential);
  event.target = name;
  event.message = "to " + purpose;
  // Requests that are sent together share one question.
  if (std::unique_lock asking(asking_, std::defer_lock); !is_granted() && (asking.lock(), !is_granted())) {
    const bool asks = offers(name);
    const Ruling ruling =
        gate_.contest(event,
                      {.rule = asks ? RuleKey::kCredentialsAsk : RuleKey::kCredentialsLend,
                       .reason = asks ? "credentials.ask holds the first use of " + name + "."
                                      : "credentials.lend does not list it.",
                       .advice = "Go on without it, or ask the user to " + purpose + ".",
                       .mend = Allowance{Allowance::Kind::kCredential, name},
                       .ask = asks,
                       .firm = true,
                       .effect = "lets the run use " + name + " until it ends, now to " + purpose},
                      caller);
    if (ruling.error != 0)
      return "berm: " + (is_refusal(event.verdict) ? event.message : "this was not decided.");
    const std::lock_guard lock(mutex_);
    approved_.insert(name);
  }
  std::unique_lock lock(mutex_);
  constexpr size_t kMostRemembered = 1000;
  if (recorded_.size() >= kMostRemembered) recorded_.clear();
  const bool is_news = recorded_.insert(name + purpose).second;
  lock.unlock();
  if (is_news) events_.publish(event);
  return "";
}

}  // namespace berm
