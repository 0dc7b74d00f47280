#include "launcher/cli/metrics/metrics.h"

#include <nlohmann/json.hpp>

#include "launcher/base/runs/runs.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Prometheus quotes a value as JSON does, once no control character is left in it.
std::string label(const char* name, std::string_view value) {
  return std::string(name) + "=" + nlohmann::json(escaped(value)).dump();
}

// The other events only tell of something, such as a grant or the end of a command.
bool is_decision(const Event& event) {
  return event.action <= Act::kConnect || event.action == Act::kRequest || event.verdict != Outcome::kAllowed;
}

}  // namespace

void Metrics::collect() {
  std::map<std::string, Progress> present;
  live_ = unreadable_ = 0;
  for (const RunRecord& run : list_runs()) {
    if (!run.undoes.empty()) continue;
    const auto known = progress_.find(run.id);
    if (known == progress_.end()) ++runs_;
    Progress& progress = present[run.id] = known == progress_.end() ? Progress() : known->second;
    if (progress.complete) continue;
    const bool live = is_live(run);
    if (live) ++live_;
    try {
      AuditReader reader(run.directory, progress.seq);
      while (const auto event = reader.next()) {
        count(*event);
        progress.seq = event->seq;
      }
      progress.complete = !live;
    } catch (const Error&) {
      ++unreadable_;
    }
  }
  progress_ = std::move(present);
}

void Metrics::count(const Event& event) {
  if (is_decision(event))
    ++decisions_[label("action", name_for(event.action)) + "," + label("verdict", name_for(event.verdict))];
  spent_.add(event);
  // A held action is counted when it is held, and not again when it is answered.
  const bool answer = !event.id.empty() && event.verdict != Outcome::kHeld;
  if (section_of(event.rule) == RuleSection::kBudget && event.verdict != Outcome::kAllowed && !answer)
    ++budget_violations_[label("rule", name_for(event.rule))];
  if (section_of(event.rule) == RuleSection::kWatchdog && !answer)
    ++loops_[label("rule", name_for(event.rule))];
  if (event.action == Act::kWatchdog) ++trips_[label("rule", name_for(event.rule))];
  if (event.action == Act::kExec && is_refusal(event.verdict))
    ++rejected_commands_[label("rule", name_for(event.rule))];
}

std::string Metrics::exposition() const {
  std::string text;
  const auto family = [&](const std::string& name, const char* help, const Series& series) {
    text += "# HELP " + name + " " + help + "\n";
    text += "# TYPE " + name + (name.ends_with("_total") ? " counter\n" : " gauge\n");
    for (const auto& [labels, value] : series)
      text.append(name)
          .append(labels.empty() ? "" : "{" + labels + "}")
          .append(" " + std::to_string(value) + "\n");
    if (series.empty()) text += name + " 0\n";
  };
  family("berm_runs_total", "Runs started.", {{"", runs_}});
  family("berm_runs_live", "Runs that are going on now.", {{"", live_}});
  family("berm_runs_unreadable", "Runs whose audit is damaged or of a newer version.", {{"", unreadable_}});
  family("berm_decisions_total", "Audited decisions.", decisions_);
  family("berm_budget_violations_total", "Actions that would have passed a budget.", budget_violations_);
  family("berm_loops_total", "Events caused by a watchdog rule: its trips and what they refuse.", loops_);
  family("berm_watchdog_trips_total", "Times that a watchdog rule found a loop.", trips_);
  family("berm_rejected_commands_total", "Programs that were not allowed to start.", rejected_commands_);
  family("berm_model_tokens_total", "Tokens that metered models have read and written.",
         {{"", spent_.tokens}});
  return text +
         "# HELP berm_model_cost_dollars_total What those tokens cost, in US dollars.\n"
         "# TYPE berm_model_cost_dollars_total counter\nberm_model_cost_dollars_total " +
         std::to_string(spent_.cost) + "\n";
}

}  // namespace berm
