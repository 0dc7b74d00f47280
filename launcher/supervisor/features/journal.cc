// Keeps the old version of whatever a run is about to change, and restores a --dry-run when it ends.

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/gate/run.h"
#include "launcher/records/journal/dry_run.h"
#include "launcher/records/journal/recorder.h"
#include "launcher/records/journal/retention.h"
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
      if (run_.options.dry_run && !run_.options.take_back(run_.record)) ending.exit_code = kExitFailure;
      if (changed) sweep_daily(run_.record, run_.policy.undo.max_size);
    } catch (const Error& error) {
      log_error(error.what());
      if (run_.options.dry_run) ending.exit_code = kExitFailure;
    }
  }

 private:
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
