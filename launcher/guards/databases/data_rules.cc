#include "launcher/guards/databases/data_rules.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "launcher/guards/databases/loss_text.h"
#include "policy/engine/matcher.h"
#include "policy/support/encodings.h"
#include "policy/support/text.h"

namespace berm {

uint64_t DataRules::Case::rows() const {
  uint64_t sum = other_rows;
  for (const Loss& loss : losses) sum += std::max<int64_t>(loss.rows, 0);
  return sum;
}

bool DataRules::is_free(const std::string& name) const {
  const Policy& policy = gate_.rules().policy;
  // A pattern for test databases must not take in a server such as latest.example.org:5432.
  const bool is_server = name.find_first_of(":/") != std::string::npos;
  const auto covers = [&](const Rule& rule) {
    return is_server ? rule.text == name : glob_matches(lower_case(rule.text), lower_case(name));
  };
  return !name.empty() &&
         (std::ranges::any_of(policy.databases.free, covers) ||
          std::ranges::count(policy.allowances, Allowance{Allowance::Kind::kDatabase, name}) != 0);
}

Event DataRules::event_for(const Case& asked) {
  Event event = gate_.event_for(asked.caller, Act::kStatement);
  event.target = asked.database.empty() ? asked.server : asked.database + " at " + asked.server;
  const Loss& gravest = asked.losses.at(0);
  event.details =
      nlohmann::ordered_json{{"database", escaped(asked.database)},
                             {"kind", name_for(gravest.kind)},
                             {"table", escaped(gravest.table)},
                             {"rows", gravest.rows == Loss::kUnknown ? nlohmann::ordered_json()
                                                                     : nlohmann::ordered_json(asked.rows())}}
          .dump();
  event.message = losses_text(asked.losses, asked.count, asked.database);
  return event;
}

bool DataRules::fits(const Case& asked, bool charges) {
  const uint64_t limit = gate_.rules().policy.databases.max_rows;
  if (is_free(asked.database)) return true;
  {
    const std::lock_guard lock(mutex_);
    if (asked.rows() > limit - std::min(limit, rows_used_)) return false;
    if (!charges) return true;
    rows_used_ += asked.rows();
  }
  Event event = event_for(asked);
  events_.publish(event);
  return true;
}

Refusal DataRules::refusal_for(const Case& asked) {
  const Policy& policy = gate_.rules().policy;
  const std::string what = losses_text(asked.losses, asked.count, asked.database);
  Refusal refusal{
      .rule = RuleKey::kOnDestroy,
      .reason = "it " + what + ", and databases.on_destroy " + (policy.databases.ask ? "holds" : "refuses") +
                " that.",
      .advice = "Undo cannot reach a database, so go on without it, or ask the user.",
      .mend = Allowance{Allowance::Kind::kDatabase, asked.database.empty() ? asked.server : asked.database},
      .ask = policy.databases.ask,
      .effect = what + "; undo cannot take that back"};
  if (std::ranges::all_of(asked.losses, &Loss::is_priced)) {
    const std::lock_guard lock(mutex_);
    const uint64_t limit = policy.databases.max_rows;
    refusal.rule = RuleKey::kMaxRows;
    refusal.reason = "it " + what + ", and databases.max_rows (" + std::to_string(limit) + ") has " +
                     std::to_string(limit - std::min(limit, rows_used_)) + " left.";
  }
  return refusal;
}

// The client shows the protocol's error, so a line goes to its terminal only if there is no session to carry
// one.
std::string DataRules::decide(const Case& asked) {
  Event event = event_for(asked);
  const Ruling ruling =
      Gate::shielded([&] { return gate_.contest(event, refusal_for(asked), asked.caller); });
  if (ruling.error == 0) {
    events_.publish(event);
    return "";
  }
  if (asked.database.empty()) write_to_stderr_of(asked.caller.pid, ruling.line);
  return "berm: " + (is_refusal(event.verdict) ? event.message : "this statement was not decided.");
}

std::string DataRules::hold(const Case& asked) {
  if (is_free(asked.database)) return "";
  if (asked.count != 1 || asked.losses.at(0).kind != Loss::Kind::kUnreadable) return decide(asked);
  // A pool opens many connections at once, and they share one question.
  const std::string subject = asked.server + '\0' + asked.database + '\0' + asked.losses[0].detail;
  std::unique_lock lock(mutex_);
  while (being_asked_.contains(subject)) {
    if (asked.caller.gave_up()) return "berm: this statement was not decided.";
    answered_.wait_for(lock, std::chrono::milliseconds(20));
  }
  if (trusted_.contains(subject)) return "";
  being_asked_.insert(subject);
  lock.unlock();
  std::string refusal = decide(asked);
  lock.lock();
  being_asked_.erase(subject);
  if (refusal.empty()) trusted_.insert(subject);
  answered_.notify_all();
  return refusal;
}

void DataRules::report_unopened(Caller& caller, const std::string& server) {
  Event event = gate_.event_for(caller, Act::kConnect);
  event.target = server;
  const Ruling ruling = gate_.refuse(
      event, {.rule = RuleKey::kDatabaseServers,
              .reason = "berm opens TLS to read what a guarded database is sent, and the client or the "
                        "server would not have that.",
              .advice = "Try again, and the user is asked whether this program may connect unread.",
              .mend = Allowance{Allowance::Kind::kDatabase, server}});
  write_to_stderr_of(getpid(), ruling.line);
}

void DataRules::begin_turn() {
  const std::lock_guard lock(mutex_);
  rows_used_ = 0;
}

}  // namespace berm
