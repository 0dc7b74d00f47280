#include "launcher/records/journal/undo.h"

#include <algorithm>

#include "launcher/records/journal/restore.h"

namespace berm {

const char* name_for(UndoItem::Result result) {
  constexpr const char* kNames[] = {"restored", "removed", "moved", "left", "skipped"};
  return kNames[static_cast<size_t>(result)];
}

size_t UndoReport::count(UndoItem::Result result) const {
  return std::count_if(items.begin(), items.end(),
                       [&](const UndoItem& item) { return item.result == result; });
}

UndoReport undo_run(const RunRecord& run, const UndoOptions& options) {
  const History history(run, options.dry_run ? History::Purpose::kRead : History::Purpose::kUndo);
  UndoJournal journal(run, options.command);
  const Disk::OnUnlock record_mode = [&](const std::string& path) {
    journal.change({.op = Op::kMetadata, .target = {path}}, false, [] { return 0; });
  };
  Disk disk(options.dry_run ? nullptr : record_mode);
  Plan plan = plan_undo(history, options, disk);
  if (!options.dry_run) {
    history.release_shared_files();
    const auto is_due = [](const auto& each) { return each.second.is_due(); };
    if (std::any_of(plan.steps.begin(), plan.steps.end(), is_due))
      restore(plan, disk, journal, options.progress);
  }
  disk.relock();

  UndoReport report;
  for (auto& [path, step] : plan.steps) {
    // The move has its own item.
    if (step.item.result == UndoItem::Result::kRemoved && step.moved_away && !step.item.directory) continue;
    report.items.push_back(std::move(step.item));
  }
  report.id = journal.close(report.count(UndoItem::Result::kSkipped) == 0 ? 0 : 1);
  if (!journal.gap().empty())
    report.warnings.push_back("this undo cannot be wholly taken back: " + journal.gap());
  return report;
}

}  // namespace berm
