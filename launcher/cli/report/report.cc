#include "launcher/cli/report/report.h"

#include "launcher/cli/report/page.h"
#include "launcher/records/journal/changes.h"
#include "launcher/records/status/query.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

uint64_t end_of(const RunRecord& run) {
  if (run.ended_ns != 0) return run.ended_ns;
  if (is_live(run)) return unix_time_ns();
  uint64_t last = run.started_ns;
  AuditReader reader(run.directory);
  while (const auto event = reader.next()) last = event->time_ns;
  return last;
}

ReportedFiles files_of(const RunRecord& run, const RunStatus& status) {
  ReportedFiles changed;
  const auto shown = [&](const std::string& path) { return escaped(relative_to(path, run.workspace)); };
  try {
    const ChangeSummary summary = for_each_change(run, {}, [&](const ChangedFile& file) {
      const std::string from = file.old_path.empty() ? "" : shown(file.old_path) + " -> ";
      ReportedFile row{from + shown(file.path), name_for(file.status), file.notes};
      if (file.binary) row.notes.emplace_back("binary");
      changed.add(std::move(row), file.patch);
    });
    changed.remarks = summary.warnings;
    if (summary.git_internals > 0)
      changed.remarks.push_back("Not listed: " + counted(summary.git_internals, "file") + " of git's own.");
  } catch (const Error& error) {
    changed = {.remarks = {std::string("There are no diffs: ") + error.what()}};
    for (const std::string& name : status.affected_files) changed.add({name, "changed"}, "");
    changed.total = std::max(changed.total, status.files_touched);
  }
  return changed;
}

}  // namespace

std::string render_report(const RunRecord& run) {
  const RunStatus status = query_status(run);
  RunDigest digest(run.workspace, run.started_ns, end_of(run));
  AuditReader reader(run.directory);
  while (const auto event = reader.next()) digest.add(*event);
  if (run.attended) digest.turns = read_turns(run);
  return report_page(run, status, digest, files_of(run, status));
}

}  // namespace berm
