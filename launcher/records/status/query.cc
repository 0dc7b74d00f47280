#include "launcher/records/status/query.h"

#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/records/audit/reader.h"
#include "launcher/records/status/status.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr uint64_t kPatience = 10 * kSecond;

// Without the supervisor's last word, the audit is all there is, and the budgets are not known.
RunStatus from_audit(const RunRecord& run) {
  Tally tally(run.workspace);
  AuditReader reader(run.directory);
  while (const auto event = reader.next()) tally.replay(*event);
  RunStatus status = status_of(run, tally);
  conclude(status, run.exit_code, run.exit_code ? "" : "berm was killed before the run ended");
  return status;
}

}  // namespace

RunStatus query_status(const RunRecord& run, uint64_t after) {
  const bool inside = run.directory == enclosing_run_directory();
  const uint64_t deadline = monotonic_ns() + kPatience;
  for (;;) {
    const bool live = inside || is_live(run);
    if (!inside) {
      if (const auto text = read_file(join_path(run.directory, kStatusFile))) return parse_status(*text);
    }
    if (!live) return from_audit(run);
    try {
      return parse_status(
          control_request(run.directory, {{"op", "status"}, {"after", after}}, kPatience).dump());
    } catch (const RunSuspended&) {
      throw;
    } catch (const Error&) {
      // A run has no control socket in its first and last moments.
      if (inside || monotonic_ns() >= deadline) throw;
      usleep(20'000);
    }
  }
}

RunRecord find_audited_run(const std::string& id_or_prefix) {
  RunRecord run = find_run(id_or_prefix);
  if (!run.undoes.empty()) throw Error(run.id + " is an undo, not a run; see `berm diff " + run.id + "`");
  return run;
}

RunRecord find_live_run(const std::string& id_or_prefix) {
  RunRecord run = find_run(id_or_prefix);
  if (is_live(run)) return run;
  if (id_or_prefix.empty()) {
    for (const RunRecord& older : list_runs()) {
      if (older.workspace == run.workspace && older.undoes.empty() && is_live(older)) return older;
    }
  }
  throw Error("run " + run.id + " has ended; `berm runs` lists the others");
}

}  // namespace berm
