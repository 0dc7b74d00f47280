#include "launcher/records/journal/wording.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = UndoItem::Result;
using Status = ChangedFile::Status;

}  // namespace

std::string change_line(const ChangedFile& file, const std::string& workspace, ListingStyle style) {
  std::string status = name_for(file.status);
  status.resize(10, ' ');
  const char* code = file.status == Status::kAdded ? "1;32" : file.status == Status::kDeleted ? "1;31" : "1";
  std::string line = style.painted(code, status);
  if (!file.old_path.empty()) line += escaped(relative_to(file.old_path, workspace)) + " -> ";
  line += escaped(relative_to(file.path, workspace));
  if (S_ISDIR(file.new_mode != 0 ? file.new_mode : file.old_mode)) line += '/';
  if (file.binary) {
    line += "  binary, " + std::to_string(file.old_size) + " -> " + counted(file.new_size, "byte");
  } else if (!file.patch.empty()) {
    line += "  +" + std::to_string(file.added_lines) + " -" + std::to_string(file.removed_lines);
  }
  return file.notes.empty() ? line : line + "  " + style.painted("33", "(" + join(file.notes, "; ") + ")");
}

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

void for_each_undo_line(const UndoReport& report, bool dry_run, ListingStyle style,
                        const std::function<void(const std::string&)>& visit) {
  std::map<std::string, uint64_t> done_in;
  for (const UndoItem& item : report.items) {
    if (!item.repository.empty() && item.result < Result::kLeft) {
      ++done_in[item.repository];
    } else {
      visit(undo_line(item, report.workspace, dry_run, style));
    }
  }
  for (const auto& [directory, count] : done_in) {
    visit(undo_line({.path = directory, .directory = true}, report.workspace, dry_run, style) + " (" +
          counted(count, "path") + " inside)");
  }
}

std::string undo_outcome(const RunRecord& run, const UndoReport& report, bool dry_run) {
  const size_t skipped = report.count(Result::kSkipped);
  const size_t done = report.items.size() - skipped - report.count(Result::kLeft);
  const std::string name = (run.undoes.empty() ? "run " : "undo ") + escaped(run.id);
  if (done == 0 && skipped == 0)
    return (report.complete() ? "nothing to undo in " : "nothing could be put back of ") + name;
  std::string text = (dry_run ? "would put back " : "put back ") + counted(done, "path") + " of " + name;
  if (skipped > 0) text += (dry_run ? " and skip " : " and skipped ") + std::to_string(skipped);
  if (std::any_of(report.items.begin(), report.items.end(),
                  [](const UndoItem& item) { return item.needs_force; })) {
    text += "; --force overrides later changes";
  }
  if (done > 0 && !report.id.empty()) text += "; `berm undo " + report.id + "` takes this back";
  return text;
}

}  // namespace berm
