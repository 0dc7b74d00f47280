#include "launcher/cli/listings/undo_listing.h"

#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/records/journal/wording.h"
#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string item_json(const UndoItem& item, const UndoReport& report, bool dry_run) {
  nlohmann::ordered_json object{{"path", escaped(item.path)}, {"result", name_for(item.result)}};
  if (item.directory) object["directory"] = true;
  if (!item.from.empty()) object["from"] = escaped(item.from);
  if (!item.reason.empty()) object["reason"] = escaped(unescaped(item.reason));
  if (item.needs_force) object["needs_force"] = true;
  if (!item.undo_first.empty()) object["undo_first"] = escaped(item.undo_first);
  if (dry_run) object["dry_run"] = true;
  if (!report.id.empty()) object["undo"] = escaped(report.id);
  return object.dump();
}

}  // namespace

void print_undo(const RunRecord& run, const UndoReport& report, bool dry_run, ListingStyle style) {
  if (style.json) {
    for (const UndoItem& item : report.items) print_line(item_json(item, report, dry_run));
  } else {
    for_each_undo_line(report, dry_run, style, print_line);
  }
  fflush(stdout);
  if (report.workspace != run.workspace)
    log_note("the workspace has moved from " + escaped(run.workspace) + " to " + escaped(report.workspace));
  for (const std::string& damage : report.damage) log_error(damage + "; changes may be missing");
  for (const std::string& warning : report.warnings) log_warning(warning);
  log_note(undo_outcome(run, report, dry_run));
}

std::function<void(size_t, size_t)> undo_progress() {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  return [terminal, shown = false, next = monotonic_ns() + kSecond](size_t done, size_t total) mutable {
    if (done >= total) {
      if (std::exchange(shown, false) && terminal) fputs("\r\033[K", stderr);
      return;
    }
    if (monotonic_ns() < next) return;
    next = monotonic_ns() + (terminal ? 100 * kMillisecond : 5 * kSecond);
    shown = true;
    fprintf(stderr, "%sberm: undoing: %zu of %zu paths%s", terminal ? "\r" : "", done, total,
            terminal ? "" : "\n");
  };
}

}  // namespace berm
