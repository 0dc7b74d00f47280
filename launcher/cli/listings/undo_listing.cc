#include "launcher/cli/listings/undo_listing.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = UndoItem::Result;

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

// A git directory's files mean little one by one, so what was done in each gets one line.
void print_items(const UndoReport& report, bool dry_run, ListingStyle style) {
  std::map<std::string, uint64_t> done_in;
  for (const UndoItem& item : report.items) {
    if (!item.repository.empty() && item.result < Result::kLeft) {
      ++done_in[item.repository];
    } else {
      print_line(undo_line(item, report.workspace, dry_run, style));
    }
  }
  for (const auto& [directory, count] : done_in) {
    print_line(undo_line({.path = directory, .directory = true}, report.workspace, dry_run, style) + " (" +
               counted(count, "path") + " inside)");
  }
}

}  // namespace

std::string undo_line(const UndoItem& item, const std::string& workspace, bool dry_run, ListingStyle style) {
  constexpr const char* kVerbs[] = {"restore", "remove", "move", "leave", "skip"};
  std::string word =
      dry_run ? std::string("would ") + kVerbs[static_cast<size_t>(item.result)] : name_for(item.result);
  word.resize(dry_run ? 15 : 10, ' ');
  std::string line = item.result == Result::kSkipped ? style.painted("1;33", word) : word;
  if (item.result == Result::kMoved) line += escaped(relative_to(item.from, workspace)) + " -> ";
  line += escaped(relative_to(item.path, workspace)) + (item.directory ? "/" : "");
  return item.reason.empty() ? line : line + ": " + item.reason;
}

void print_undo(const RunRecord& run, const UndoReport& report, bool dry_run, ListingStyle style) {
  if (style.json) {
    for (const UndoItem& item : report.items) print_line(item_json(item, report, dry_run));
  } else {
    print_items(report, dry_run, style);
  }
  fflush(stdout);
  if (report.workspace != run.workspace)
    log_note("the workspace has moved from " + escaped(run.workspace) + " to " + escaped(report.workspace));
  for (const std::string& damage : report.damage) log_error(damage + "; changes may be missing");
  for (const std::string& warning : report.warnings) log_warning(warning);
  const size_t skipped = report.count(Result::kSkipped);
  const size_t done = report.items.size() - skipped - report.count(Result::kLeft);
  const std::string name = (run.undoes.empty() ? "run " : "undo ") + escaped(run.id);
  if (done == 0 && skipped == 0)
    return log_note((report.complete() ? "nothing to undo in " : "nothing could be put back of ") + name);
  std::string text = (dry_run ? "would put back " : "put back ") + counted(done, "path") + " of " + name;
  if (skipped > 0) text += (dry_run ? " and skip " : " and skipped ") + std::to_string(skipped);
  if (std::any_of(report.items.begin(), report.items.end(),
                  [](const UndoItem& item) { return item.needs_force; })) {
    text += "; --force overrides later changes";
  }
  if (done > 0 && !report.id.empty()) text += "; `berm undo " + report.id + "` takes this back";
  log_note(text);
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
