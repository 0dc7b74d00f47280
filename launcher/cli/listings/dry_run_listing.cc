#include "launcher/cli/listings/dry_run_listing.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/listings/diff_listing.h"
#include "launcher/cli/listings/undo_listing.h"
#include "launcher/records/journal/wording.h"
#include "policy/support/text.h"

namespace berm {

bool take_back_dry_run(const RunRecord& record) {
  const UndoReport report =
      undo_run(record, {.words = {"berm", "undo", record.id}, .progress = undo_progress()});
  uint64_t changes = 0;
  const ChangeSummary summary = for_each_change(record, {}, [&](const ChangedFile& file) {
    ++changes;
    log_note("dry run: " + change_line(file, record.workspace, {}));
  });
  for (const UndoItem& item : report.items) {
    if (!item.reason.empty()) log_warning(undo_line(item, record.workspace, false, {}));
  }
  changes += summary.git_internals;
  const size_t skipped = report.count(UndoItem::Result::kSkipped);
  if (skipped > 0) {
    log_error("dry run: " + counted(skipped, "path") + " could not be restored; `berm undo " + record.id +
              "` tries again");
  } else if (changes > 0) {
    log_note("dry run: " + counted(changes, "change") + " taken back; `berm diff " + record.id +
             "` shows the details" +
             (report.id.empty() ? "" : ", and `berm undo " + report.id + "` applies them"));
  } else {
    log_note("dry run: no file was changed");
  }
  return skipped == 0;
}

}  // namespace berm
