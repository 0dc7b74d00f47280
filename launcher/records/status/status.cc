#include "launcher/records/status/status.h"

#include <algorithm>

#include "launcher/base/processes/exit_codes.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLongestOperation = 300;

bool stood(const Denial& denial) { return denial.verdict != Outcome::kWouldDeny; }

const char* error_type_for(const Denial& denial) {
  if (denial.verdict == Outcome::kRejected) return "rejected";
  if (denial.verdict == Outcome::kExpired) return "approval_expired";
  constexpr std::pair<RuleSection, const char*> kTypes[] = {
      {RuleSection::kBudget, "budget_exceeded"},        {RuleSection::kRate, "rate_limited"},
      {RuleSection::kWatchdog, "loop_detected"},        {RuleSection::kFilesystem, "path_denied"},
      {RuleSection::kNetwork, "network_denied"},        {RuleSection::kCommands, "command_denied"},
      {RuleSection::kHttp, "request_denied"},           {RuleSection::kSpend, "spend_exceeded"},
      {RuleSection::kCredentials, "credential_denied"}, {RuleSection::kDatabases, "statement_denied"}};
  for (const auto& [section, type] : kTypes) {
    if (section_of(denial.rule) == section) return type;
  }
  return "refused";
}

void add_once(std::vector<std::string>& lines, std::string line) {
  if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(std::move(line));
}

void suggest(RunStatus& status) {
  status.suggested_actions.clear();
  for (auto denial = status.denied.rbegin(); denial != status.denied.rend(); ++denial)
    add_once(status.suggested_actions, suggestion_for(*denial, status));
}

std::string files_changed(const RunStatus& status) {
  if (status.files_touched == 0) return "no guarded file changed";
  return counted(status.files_touched, "file") +
         (status.files_touched < ChangedFiles::kMaxFiles ? "" : " or more") + " changed";
}

// " (budget.max_deletes, filesystem.deny)".
std::string rules_behind(const RunStatus& status, bool standing) {
  std::vector<std::string> rules;
  for (const Denial& denial : status.denied) {
    if (stood(denial) == standing && denial.rule != RuleKey::kNone) add_once(rules, name_for(denial.rule));
  }
  return rules.empty() ? "" : " (" + join(rules, ", ") + ")";
}

// None starts with "refused", which marks the line of a single refusal.
std::vector<std::string> refusal_lines(const RunStatus& status) {
  const std::string why = "; see `berm why " + status.run + "`";
  std::vector<std::string> lines;
  if (status.refusals > 0)
    lines.push_back(counted(status.refusals, "action") + " refused" + rules_behind(status, true) + why);
  if (status.would_deny > 0) {
    lines.push_back("would have refused " + counted(status.would_deny, "action") +
                    rules_behind(status, false) + why + ", or `berm learn " + status.run +
                    "` for a policy that allows them");
  }
  return lines;
}

}  // namespace

std::string suggestion_for(const Denial& denial, const RunStatus& status) {
  if (!stood(denial))
    return "Run `berm learn " + status.run + "` for a policy that allows what this run did.";
  if (denial.verdict == Outcome::kRejected) return "A person said no; do not try it again.";
  if (!denial.advice.text.empty()) return denial.advice.text;
  return "Do what the message says, or ask the user; do not look for a way around it.";
}

RunStatus status_of(const RunRecord& run, const Tally& tally, uint64_t after) {
  RunStatus status;
  status.status = "running";
  status.operation = clipped(shell_words(run.command), kLongestOperation);
  status.run = run.id;
  status.mode = run.mode;
  status.workspace = escaped(run.workspace);
  tally.fill(status, after);
  for (const Denial& denial : status.denied) {
    if (!stood(denial)) continue;
    status.error_type = error_type_for(denial);
    status.error_location = denial.subject;
    status.error_message = denial.message;
  }
  suggest(status);
  return status;
}

void add_budgets(RunStatus& status, const Limits& limits, const Ledger& ledger) {
  status.budgets = gauges_of(limits, ledger);
  for (const Gauge& gauge : status.budgets) {
    if (gauge.key == RuleKey::kMaxFiles) status.limit_remaining = gauge.remaining();
  }
  if (limits.refill_ns != kUnlimited) status.refill_seconds = limits.refill_ns / kSecond;
}

void conclude(RunStatus& status, std::optional<int> exit_code, const std::string& stop_reason) {
  status.exit_code = exit_code;
  if (!exit_code || !stop_reason.empty()) {
    status.status = status.error_type = !exit_code                  ? "killed"
                                        : exit_code == kExitTimeout ? "timeout"
                                                                    : "stopped";
    status.error_location.clear();
    status.error_message = stop_reason;
  } else if (exit_code == 0) {
    status.status = "success";
  } else if (status.refusals > 0) {
    status.status = "blocked";
  } else {
    status.status = "failed";
    status.error_type = "exit_status";
    status.error_message = "the program ended with status " + std::to_string(*exit_code);
  }
  suggest(status);
}

std::vector<std::string> summary_lines(const RunStatus& status, bool undoable) {
  std::string changes = files_changed(status);
  if (undoable)
    changes += "; see `berm diff " + status.run + "`, take back with `berm undo " + status.run + "`";
  std::vector<std::string> lines = refusal_lines(status);
  if (status.spend.tokens > 0) lines.insert(lines.begin(), "models cost " + status.spend.text());
  lines.insert(lines.begin(), changes);
  return lines;
}

std::vector<std::string> status_lines(const RunStatus& status) {
  const auto row = [](std::string label, const std::string& text) {
    label.resize(31, ' ');
    return label + text;
  };
  std::vector<std::string> lines = {
      row("run " + status.run,
          status.status + (status.exit_code ? ", exit " + std::to_string(*status.exit_code) : "")),
      row("command", status.operation), row("workspace", status.workspace + " (" + status.mode + " mode)"),
      row("files", files_changed(status))};
  if (status.turn > 0) lines.push_back(row("turn", std::to_string(status.turn)));
  for (const Gauge& budget : status.budgets) {
    const std::string limit = std::to_string(budget.limit);
    lines.push_back(row(name_for(budget.key),
                        budget.used ? std::to_string(budget.remaining()) + " of " + limit + " left" : limit));
    if (budget.key == RuleKey::kMaxAtRisk)
      lines.back() += " (files overwritten or deleted that git has no copy of)";
  }
  if (status.spend.tokens > 0) lines.push_back(row("spend", status.spend.text()));
  if (status.refill_seconds && !status.budgets.empty()) {
    lines.push_back(row("budget.refill",
                        "after " + rough_duration(*status.refill_seconds * kSecond) + " without a change"));
  }
  for (std::string& line : refusal_lines(status)) lines.push_back(std::move(line));
  return lines;
}

std::string blind_spot(const RunStatus& status) {
  if (status.mode != "sealed" || status.status == "success") return "";
  return "berm may not see the kernel refuse a hidden file to a Go program (such as gh) or a static "
         "one. `berm policy explain read FILE` says whether a file is hidden, and `berm run --set "
         "audit.reads=true` sees every read.";
}

std::vector<std::string> why_lines(const RunStatus& status) {
  const auto line_of = [](const Denial& denial) {
    return time_of_day(denial.time_ns) + "  " + (stood(denial) ? "" : "would have ") + denial.message +
           (denial.count > 1 ? " (" + counted(denial.count, "time") + ")" : "");
  };
  std::vector<std::string> lines;
  uint64_t earlier = status.refusals + status.would_deny;
  for (const Denial& denial : status.denied) {
    earlier -= denial.count;
    lines.push_back(line_of(denial));
  }
  if (earlier > 0) {
    lines.insert(lines.begin(), "(" + std::to_string(earlier) + " more; outside the run, `berm log " +
                                    status.run + " --denied` has them all)");
  }
  if (status.denied.empty()) {
    lines.push_back("Nothing was refused in run " + status.run +
                    (blind_spot(status).empty() ? "." : " that berm saw."));
  } else {
    lines.insert(lines.end(), {"", "What to do:"});
    for (const std::string& action : status.suggested_actions) lines.push_back("  " + action);
  }
  for (const Denial& denial : status.denied) {
    if (denial.advice.lasting != denial.advice.command)
      add_once(lines, "  To raise it for every later run: `" + denial.advice.lasting + "`.");
  }
  if (!status.probed.empty())
    lines.insert(lines.end(), {"", "Programs also looked for these, and were turned away without a word:"});
  for (const Denial& probe : status.probed) lines.push_back(line_of(probe));
  if (const std::string note = blind_spot(status); !note.empty()) lines.insert(lines.end(), {"", note});
  return lines;
}

}  // namespace berm
