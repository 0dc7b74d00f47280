#include "launcher/records/status/reporting.h"

#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/records/status/status.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

Reporting::Reporting(const RunRecord& record, const Policy& policy, const Ledger& ledger,
                     const std::string& report)
    : record_(record), limits_(policy.limits), ledger_(ledger), tally_(policy.workspace) {
  if (!report.empty()) report_.emplace(report, policy.workspace).check_writable();
}

void Reporting::serve(ControlServer& control) {
  control.add("status", ControlServer::Access::kAnywhere, [this](const nlohmann::json& request, const Peer&) {
    return nlohmann::json::parse(status_json(current(request.value("after", uint64_t{0}))));
  });
}

void Reporting::finished(const Change& change, const Event& event) {
  if (event.error == 0) tally_.changed(change.action, event.seq);
}

void Reporting::end(Ending& ending, bool undoable, bool quiet) {
  RunStatus status = current(0);
  conclude(status, ending.exit_code, ending.stop_reason);
  if (!quiet || ending.exit_code != 0 || !status.denied.empty()) {
    for (std::string& line : summary_lines(status, undoable && tally_.any_change()))
      ending.summary.push_back(std::move(line));
  }

  const std::string text = status_json(status) + "\n";
  try {
    replace_file(join_path(record_.directory, kStatusFile), text);
  } catch (const Error& error) {
    log_debug(error.what());  // `berm status` falls back on the audit
  }
  try {
    if (report_) report_->replace(text);
  } catch (const Error& error) {
    log_error(error.what());
    if (ending.exit_code == 0) ending.exit_code = kExitFailure;
  }
}

RunStatus Reporting::current(uint64_t after) const {
  RunStatus status = status_of(record_, tally_, after);
  add_budgets(status, limits_, ledger_);
  return status;
}

}  // namespace berm
