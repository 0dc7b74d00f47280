// Keeps the old version of whatever a run is about to change, and restores a --dry-run when it ends.

#include "launcher/command_line/diagnostics.h"
#include "launcher/command_line/subcommand.h"
#include "launcher/gate/run.h"
#include "launcher/journal/dry_run.h"
#include "launcher/journal/recorder.h"
#include "launcher/journal/retention.h"
#include "launcher/journal_output/diff_listing.h"
#include "launcher/journal_output/undo_listing.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Operation::End end_of(const Target& target, int directory) {
  return {target.path, directory,
          is_recorded(target.match.path_class) && target.kind != FileKind::kAnonymous};
}

Refusal refusal_for(const KeepFailure& failure) {
  const bool full = failure.error == ENOSPC || failure.error == EDQUOT;
  return {.error = failure.error,
          .rule = failure.over_limit ? "undo.max_size" : "undo",
          .reason = "it could not be undone: " + failure.reason + ".",
          .advice = failure.over_limit ? "Leave it, or ask the user to raise undo.max_size."
                    : full             ? "Stop, and ask the user to free some disk space or run `berm gc`."
                                       : "Leave it, or ask the user to make this change."};
}

class Journalling : public Feature {
 public:
  explicit Journalling(Run& run)
      : run_(run),
        recorder_(run.record.directory,
                  {.max_size = run.policy.undo.max_size, .sync = run.policy.undo.sync}) {}

  std::optional<Refusal> review(Change& change) override {
    const Action& action = change.action;
    const auto failure =
        recorder_.record({.id = change.id,
                          .op = action.op == Op::kCreate && action.target.exists() ? Op::kWrite : action.op,
                          .target = end_of(action.target, change.target_directory),
                          .destination = end_of(action.destination, change.destination_directory),
                          .command = action.command,
                          .regardless = run_.options.observe,
                          .gave_up = [&change] { return change.caller.gave_up(); }});
    change.reversible = !failure;
    return failure ? std::optional(refusal_for(*failure)) : std::nullopt;
  }

  void finished(const Change& change, const Event& event) override {
    recorder_.finish(change.id, event.seq, event.error);
  }

  void ended(Ending& ending) override {
    const bool changed = recorder_.close();
    try {
      if (run_.options.dry_run && !take_back()) ending.exit_code = kExitFailure;
      if (changed) sweep_daily(run_.record, run_.policy.undo.max_size);
    } catch (const Error& error) {
      log_error(error.what());
      if (run_.options.dry_run) ending.exit_code = kExitFailure;
    }
  }

 private:
  // The list is what a dry run is for, so -q does not hide it. Returns whether all was restored.
  bool take_back() {
    const RunRecord& record = run_.record;
    const UndoReport report =
        undo_run(record, {.command = {"berm", "undo", record.id}, .progress = undo_progress()});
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

  Run& run_;
  Recorder recorder_;
};

const FeatureRegistration kRegistration(FeatureOrder::kJournal, [](Run& run) -> std::unique_ptr<Feature> {
  return run.policy.undo.enabled ? std::make_unique<Journalling>(run) : nullptr;
});

// Among the first, so that the other features see the narrowed policy.
const FeatureRegistration kDryRun(FeatureOrder::kAudit, [](Run& run) -> std::unique_ptr<Feature> {
  if (!run.options.dry_run) return nullptr;
  if (run.options.observe)
    throw Error("--dry-run refuses what it cannot restore, and --observe refuses nothing; give one");
  narrow_for_dry_run(run.policy);
  return nullptr;
});

}  // namespace
}  // namespace berm
