#include "launcher/records/journal/undo.h"

#include <algorithm>

#include "launcher/records/journal/restore.h"

namespace berm {
namespace {

UndoItem item_of(PlannedDifference& step, bool moved) {
  UndoItem item{.result = step.result,
                .path = step.path.text(),
                .directory = step.directory,
                .from = moved ? step.source.text() : "",
                .repository = step.repository != nullptr ? *step.repository : ""};
  if (step.is_due()) return item;
  item.reason = std::move(step.obstacle->reason);
  item.needs_force = step.obstacle->needs_force;
  item.undo_first = std::move(step.obstacle->undo_first);
  return item;
}

// The plan's memory is given up first, so that the items can have it.
std::deque<UndoItem> items_of(UndoPlan& plan) {
  std::vector<bool> moved;
  for (const PlannedDifference& step : plan.steps) moved.push_back(step.moves());
  plan.past.reset();
  std::deque<UndoItem> items;
  for (size_t i = 0; !plan.steps.empty(); ++i, plan.steps.pop_front()) {
    PlannedDifference& step = plan.steps.front();
    // The move has its own item.
    if (step.result != UndoItem::Result::kRemoved || !step.moved_away || step.directory)
      items.push_back(item_of(step, moved[i]));
  }
  return items;
}

}  // namespace

const char* name_for(UndoItem::Result result) {
  constexpr const char* kNames[] = {"restored", "removed", "moved", "left", "skipped"};
  return kNames[static_cast<size_t>(result)];
}

size_t UndoReport::count(UndoItem::Result result) const {
  return std::count_if(items.begin(), items.end(),
                       [&](const UndoItem& item) { return item.result == result; });
}

bool UndoReport::complete() const { return damage.empty() && count(UndoItem::Result::kSkipped) == 0; }

UndoReport undo_run(const RunRecord& run, const UndoOptions& options,
                    const std::optional<Standstill>& standstill) {
  const History history(run, options.dry_run ? History::Purpose::kRead : History::Purpose::kUndo,
                        options.force ? Damaged::kInclude : Damaged::kRefuse);
  UndoJournal journal({.workspace = history.workspace(),
                       .command = options.words,
                       .agent = "berm",
                       .undoes = run.id,
                       .keep_ns = run.keep_ns,
                       .scope = {options.to, options.command, options.paths.empty(), standstill}});
  const Disk::OnUnlock record_mode = [&](const std::string& path) {
    journal.change({.op = Op::kMetadata, .target = {path}}, false, [] { return 0; });
  };
  Disk disk(options.dry_run ? nullptr : record_mode);
  UndoPlan plan;
  plan_undo(history, options, disk, plan);
  if (!options.dry_run) {
    history.release_shared_files();
    if (std::any_of(plan.steps.begin(), plan.steps.end(), std::mem_fn(&PlannedDifference::is_due)))
      restore(plan, disk, journal, options.progress);
  }
  disk.relock();

  UndoReport report{.items = items_of(plan), .workspace = history.workspace(), .damage = history.damage()};
  report.id = journal.close(report.complete() ? 0 : 1);
  for (LostPath& loss : history.gone({options.to, 0, options.command, options.paths})) {
    const auto place = std::ranges::lower_bound(report.items, loss.path, {}, &UndoItem::path);
    report.items.insert(place, {.result = UndoItem::Result::kSkipped,
                                .path = std::move(loss.path),
                                .directory = loss.directory,
                                .reason = std::move(loss.reason)});
  }
  for (const std::string& gap : journal.gaps())
    report.warnings.push_back("this undo cannot be wholly taken back: " + gap);
  return report;
}

}  // namespace berm
