#include "launcher/guards/proxy/spending.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/events/details.h"
#include "launcher/guards/agents/model_host.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr double kPerDollar = 1e9;

// Few tokens are shorter than three bytes.
Usage worst_case(const ModelRequest& request) {
  constexpr uint64_t kUsualMostOutput = 64'000;
  return {.output = request.most_output != 0 ? request.most_output : kUsualMostOutput,
          .cache_write = request.bytes / 3 + 1};
}

}  // namespace

Spending::Spending(Gate& gate, EventBus& events)
    : gate_(gate), events_(events), spend_(gate.rules().policy.spend) {
  if (!spend_.is_metered()) return;
  hosts_ = model_hosts_in_variables();
  for (const Rule& rule : spend_.hosts) hosts_.push_back(rule.text);
  std::string problem;
  for (const std::string& host : hosts_) patterns_.push_back(HostPattern::parse(host, problem));
  const auto add = [this](RuleKey key, uint64_t Amount::*measure, uint64_t limit) {
    if (limit != kUnlimited) ceilings_.push_back({key, measure, limit, limit});
  };
  add(RuleKey::kMaxCost, &Amount::cost, spend_.max_cost);
  add(RuleKey::kMaxTokens, &Amount::tokens, spend_.max_tokens);
  add(RuleKey::kMaxCostPerTurn, &Amount::cost, spend_.max_cost_per_turn);
}

bool Spending::meters(const Destination& server) const {
  return std::any_of(patterns_.begin(), patterns_.end(),
                     [&](const HostPattern& pattern) { return pattern.covers(server); });
}

std::string Spending::amount_text(const Ceiling& ceiling, uint64_t amount) {
  return ceiling.measure == &Amount::cost ? dollars_text(static_cast<double>(amount) / kPerDollar)
                                          : counted(amount, "token");
}

std::string Spending::text() {
  if (hosts_.empty()) return "";
  const std::lock_guard lock(mutex_);
  std::string line =
      "models cost " + Spent{spent_.tokens, static_cast<double>(spent_.cost) / kPerDollar}.text();
  for (const Ceiling& ceiling : ceilings_)
    line += std::string("; ") + name_for(ceiling.key) + " is " + amount_text(ceiling, ceiling.limit);
  return line;
}

Refusal Spending::refusal_at(const Ceiling& ceiling) const {
  const auto said = [&](uint64_t amount) { return amount_text(ceiling, amount); };
  const std::string key = name_for(ceiling.key);
  const std::string guess =
      unpriced_.empty() || ceiling.measure != &Amount::cost
          ? ""
          : " " + unpriced_ + " is not in spend.prices, so it was charged as a dear model.";
  const std::string doubled = ceiling.measure == &Amount::cost
                                  ? said(std::max<uint64_t>(2 * ceiling.step, 10'000'000)).substr(1)
                                  : std::to_string(std::max<uint64_t>(2 * ceiling.step, 1));
  return {.error = EDQUOT,
          .rule = ceiling.key,
          .reason = key + " (" + said(ceiling.limit) + ") is reached, with " + said(ceiling.spent) +
                    " spent." + guess,
          .advice = ceiling.key == RuleKey::kMaxCostPerTurn
                        ? "Do not try again; the next prompt that a person sends starts it over."
                        : "Do not try again.",
          .mend = Allowance{Allowance::Kind::kSet, key + "=" + doubled},
          .ask = spend_.ask,
          .effect = "lets the run spend another " + said(ceiling.step)};
}

std::optional<Spending::Ticket> Spending::reserve(const ModelRequest& request, Event& event, Caller& caller) {
  const Usage most = worst_case(request);
  Ticket ticket{request, {most.total(), cost_of(most, price_of(spend_.prices, {request.model}))}};
  const auto is_reached = [](const Ceiling& ceiling) { return ceiling.spent >= ceiling.limit; };
  const auto is_spoken_for = [this](const Ceiling& ceiling) {
    return ceiling.spent + reserved_.*ceiling.measure >= ceiling.limit;
  };
  std::unique_lock lock(mutex_);
  while (std::any_of(ceilings_.begin(), ceilings_.end(), is_spoken_for)) {
    const auto reached = std::find_if(ceilings_.begin(), ceilings_.end(), is_reached);
    if (reached == ceilings_.end() || asking_) {
      if (caller.gave_up()) return std::nullopt;
      changed_.wait_for(lock, std::chrono::milliseconds(20));
      continue;
    }
    const Refusal refusal = refusal_at(*reached);
    asking_ = true;
    lock.unlock();
    const Ruling ruling = Gate::shielded([&] { return gate_.contest(event, refusal, caller); });
    lock.lock();
    asking_ = false;
    changed_.notify_all();
    if (ruling.error != 0) return std::nullopt;
    reached->limit = reached->spent + std::max<uint64_t>(reached->step, 1);
  }
  reserved_ = {reserved_.tokens + ticket.reserved.tokens, reserved_.cost + ticket.reserved.cost};
  return ticket;
}

void Spending::settle(const Ticket& ticket, const std::optional<Usage>& usage, Event event) {
  Amount amount;
  std::string unpriced;
  if (usage) {
    // A gateway may know the model by a name of its own, and reply with the vendor's.
    const ModelPrice& price = price_of(spend_.prices, {ticket.request.model, usage->model});
    amount = {usage->total(), cost_of(*usage, price)};
    const std::string model = escaped(ticket.request.model.empty() ? usage->model : ticket.request.model);
    const double dollars = static_cast<double>(amount.cost) / kPerDollar;
    if (price.model == "*") unpriced = model;
    const bool is_guess = usage->estimated || price.model == "*";
    event.message = model + ": " + counted(amount.tokens, "token") + (is_guess ? ", about " : ", ") +
                    dollars_text(dollars);
    event.details = nlohmann::ordered_json{
        {"model", model},
        {"tokens", amount.tokens},
        {"cost", dollars},
        {"input", usage->input},
        {"output", usage->output},
        {"cache_read", usage->cache_read},
        {"cache_write", usage->cache_write + usage->cache_write_hour},
        {"estimated",
         is_guess}}.dump();
    events_.publish(event);
  }
  const std::lock_guard lock(mutex_);
  reserved_ = {reserved_.tokens - ticket.reserved.tokens, reserved_.cost - ticket.reserved.cost};
  if (!unpriced.empty()) unpriced_ = unpriced;
  spent_ = {spent_.tokens + amount.tokens, spent_.cost + amount.cost};
  for (Ceiling& ceiling : ceilings_) ceiling.spent += amount.*ceiling.measure;
  changed_.notify_all();
}

void Spending::begin_turn() {
  const std::lock_guard lock(mutex_);
  for (Ceiling& ceiling : ceilings_) {
    if (ceiling.key == RuleKey::kMaxCostPerTurn)
      ceiling = {ceiling.key, ceiling.measure, ceiling.step, ceiling.step};
  }
  changed_.notify_all();
}

}  // namespace berm
