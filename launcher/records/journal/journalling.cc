#include "launcher/records/journal/journalling.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/records/journal/retention.h"
#include "policy/support/error.h"

namespace berm {
namespace {

Operation::End end_of(const Target& target, int directory) {
  return {target.path, directory,
          is_recorded(target.match.path_class) && target.kind != FileKind::kAnonymous};
}

Refusal refusal_for(const KeepFailure& failure) {
  const bool full = failure.error == ENOSPC || failure.error == EDQUOT;
  return {.error = failure.error,
          .rule = failure.over_limit ? RuleKey::kUndoMaxSize : RuleKey::kUndo,
          .reason = "it could not be undone: " + failure.reason + ".",
          .advice = failure.over_limit ? "Leave it, or ask the user to raise undo.max_size."
                    : full             ? "Stop, and ask the user to free some disk space or run `berm gc`."
                                       : "Leave it, or ask the user to make this change."};
}

}  // namespace

Journalling::Journalling(const RunRecord& record, const Policy::Undo& undo, bool observes)
    : record_(record),
      max_size_(undo.max_size),
      observes_(observes),
      recorder_(record.directory, {.max_size = undo.max_size, .sync = undo.sync}) {}

std::optional<Refusal> Journalling::review(Change& change) {
  const Action& action = change.action;
  const auto failure =
      recorder_.record({.id = change.id,
                        .op = action.op == Op::kCreate && action.target.exists() ? Op::kWrite : action.op,
                        .target = end_of(action.target, change.target_directory),
                        .destination = end_of(action.destination, change.destination_directory),
                        .command = action.command,
                        .regardless = observes_,
                        .gave_up = [&change] { return change.caller.gave_up(); }});
  change.reversible = !failure;
  return failure ? std::optional(refusal_for(*failure)) : std::nullopt;
}

void Journalling::finished(const Change& change, const Event& event) {
  recorder_.finish(change.id, event.seq, event.error);
}

UndoReport Journalling::take_back(const RunRecord& record, const UndoOptions& options, uint64_t last_seq) {
  UndoReport report;
  recorder_.stand_aside([&](uint64_t journal_size) {
    report = undo_run(record, options, Standstill{last_seq, journal_size});
  });
  return report;
}

void Journalling::end(Ending& ending, const TakeBack& undo_dry_run) {
  const bool changed = recorder_.close();
  // What can no longer be undone is said even under -q.
  for (const std::string& eviction : recorder_.evictions()) log_warning(eviction);
  try {
    if (undo_dry_run && !undo_dry_run(record_)) ending.exit_code = kExitFailure;
    if (!changed) return;
    for (const Collected& each : sweep_daily(record_, max_size_)) log_warning(eviction_text(each));
  } catch (const Error& error) {
    log_error(error.what());
    if (undo_dry_run) ending.exit_code = kExitFailure;
  }
}

}  // namespace berm
