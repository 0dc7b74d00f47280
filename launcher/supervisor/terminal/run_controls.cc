#include "launcher/supervisor/terminal/run_controls.h"

#include <csignal>

#include "launcher/guards/allowances/remember.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "launcher/records/journal/wording.h"
#include "policy/support/columns.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm::terminal {

// Where approval.command decides, the panel would only flash up before each of its answers.
std::vector<Request> RunControls::held() {
  return parts_.gate.rules().policy.approval.command.empty() ? parts_.desk.look() : std::vector<Request>();
}

std::string RunControls::lasting_form(const Request& request) {
  return request.lasting ? "runs " + effect_of(*request.lasting) : "";
}

void RunControls::answer(const Request& request, Choice choice) {
  // After a no at a budget the whole command is taken back, so its next change is not worth a question.
  const bool ends_command = choice == Choice::kNo && request.command != 0 &&
                            parts_.gate.rules().policy.budget.whole_commands &&
                            section_of(rule_named(request.rule)) == RuleSection::kBudget;
  parts_.desk.decide(request.id, {.outcome = choice == Choice::kNo ? Outcome::kRejected : Outcome::kApproved,
                                  .scope = choice == Choice::kAlways    ? Scope::kAlways
                                           : choice == Choice::kForTurn ? Scope::kTurn
                                           : ends_command               ? Scope::kCommand
                                                                        : Scope::kOnce,
                                  .by = escaped(parts_.record.user),
                                  .via = "panel"});
}

Controls::Overview RunControls::overview() {
  const RunRecord& record = parts_.record;
  Overview overview{.title = "berm: " + escaped(record.agent) + " in " + escaped(record.workspace) +
                             " (run " + record.id + ", " + record.mode + ", policy " +
                             escaped(record.policy) + ")",
                    .budgets = gauges_of(parts_.gate.rules().policy.limits, parts_.gate.ledger()),
                    .spend = parts_.spending.text()};
  std::erase_if(overview.budgets, [](const Gauge& gauge) { return !gauge.used; });
  return overview;
}

std::vector<Controls::Turn> RunControls::turns() {
  const std::vector<berm::Turn> all = parts_.turns.list();
  std::vector<Turn> listed;
  for (auto turn = all.rbegin(); turn != all.rend(); ++turn) {
    if (!turn->changed && turn->refusals == 0) continue;
    std::string text = padded(std::to_string(turn->number), 4) + padded(time_of_day(turn->time_ns), 10) +
                       padded(counted(turn->files, "file"), 11);
    if (turn->spend.tokens > 0) text += padded(dollars_text(turn->spend.cost), 9);
    if (turn->refusals > 0) text += "(" + counted(turn->refusals, "refusal") + ") ";
    if (turn->taken_back) text += "(taken back) ";
    listed.push_back({turn->number, text + turn_subject(*turn), turn->changed && !turn->taken_back});
  }
  return listed;
}

std::vector<std::string> RunControls::diff(uint64_t turn) {
  constexpr size_t kMostLines = 20'000;
  const RunRecord& record = parts_.record;
  const std::vector<berm::Turn> all = parts_.turns.list();
  const berm::Turn& shown = turn_numbered(all, turn, record);
  std::vector<std::string> lines;
  uint64_t left_out = 0;
  const ChangeSummary summary =
      for_each_change(record, {.from = shown.seq, .until = shown.until}, [&](const ChangedFile& file) {
        if (lines.size() >= kMostLines) return void(++left_out);
        if (!lines.empty()) lines.emplace_back();
        lines.push_back(change_line(file, record.workspace, {}));
        // The panel counts columns, which a tab would upset.
        for (const std::string& line : split(file.patch, '\n'))
          lines.push_back(join(split(line, '\t'), "    "));
      });
  if (left_out > 0)
    lines.push_back(counted(left_out, "more file") + ": see `berm diff --turn " + std::to_string(turn) + "`");
  if (lines.empty()) lines.emplace_back("No file differs.");
  lines.insert(lines.end(), summary.warnings.begin(), summary.warnings.end());
  return lines;
}

std::vector<std::string> RunControls::rewind(uint64_t turn, bool dry_run) {
  const UndoReport report = parts_.turns.rewind(turn, dry_run).report;
  std::vector<std::string> lines{undo_outcome(parts_.record, report, dry_run)};
  lines.insert(lines.end(), report.damage.begin(), report.damage.end());
  lines.insert(lines.end(), report.warnings.begin(), report.warnings.end());
  lines.emplace_back();
  for_each_undo_line(report, dry_run, {}, [&lines](const std::string& line) { lines.push_back(line); });
  return lines;
}

void RunControls::stop() {
  parts_.events.publish({.program = "berm", .action = Act::kStop, .message = "stopped the run"});
  parts_.stop(128 + SIGTERM, "stopped from berm's panel");
}

}  // namespace berm::terminal
