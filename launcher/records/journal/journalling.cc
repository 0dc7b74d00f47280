#include "launcher/records/journal/journalling.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/records/journal/retention.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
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
          .rule = failure.over_limit ? RuleKey::kUndoMaxSize : RuleKey::kUndo,
          .reason = "it could not be undone: " + failure.reason + ".",
          .advice = failure.over_limit ? "Leave it, or ask the user to raise undo.max_size."
                    : full             ? "Stop, and ask the user to free some disk space or run `berm gc`."
                                       : "Leave it, or ask the user to make this change."};
}

}  // namespace

Journalling::Journalling(const RunRecord& record, const Policy& policy, const EventBus& events, bool observes)
    : record_(record),
      policy_(policy),
      events_(events),
      observes_(observes),
      recorder_(record.directory, {.max_size = policy.undo.max_size, .sync = policy.undo.sync}),
      scratch_(policy) {}

void Journalling::annotate(Action& action, Caller& /*caller*/) {
  const Target& target = action.target;
  if (action.op != Op::kDelete || target.kind != FileKind::kDirectory ||
      target.match.path_class != PathClass::kScratch || (target.match.flags & kRuleUnlessTracked) == 0) {
    return;
  }
  // Only the outermost directory of that name.
  const std::string_view name = name_of(policy_.filesystem.rules[target.match.rule].glob);
  const std::string above = "/" + std::string(relative_to(parent_of(target.path), policy_.workspace)) + "/";
  if (name_of(target.path) == name && above.find("/" + std::string(name) + "/") == std::string::npos)
    scratch_.watch(std::string(target.path), record_.started_ns);
}

void Journalling::crossed(const Action& rename) {
  if (rename.target.match.path_class == PathClass::kScratch &&
      is_recorded(rename.destination.match.path_class))
    recorder_.expect_copy(rename.target.path, rename.destination.path, rename.command);
}

void Journalling::note_losses(uint64_t command, uint64_t before_seq) {
  const std::lock_guard lock(losses_mutex_);
  for (Entry& loss : scratch_.take_losses()) {
    loss.command = command;
    loss.change = before_seq;
    if (recorder_.note_gone(loss) && loss.destination.empty())
      losses_.push_back(escaped(relative_to(loss.path, policy_.workspace)) +
                        (loss.state.is_directory() ? "/" : ""));
  }
}

void Journalling::command_ended(uint64_t command) {
  recorder_.command_ended();
  note_losses(command, events_.seq() + 1);
}

void Journalling::checkpoint(uint64_t seq) {
  note_losses(0, seq);
  recorder_.checkpoint(seq);
}

std::optional<Refusal> Journalling::review(Change& change) {
  const Action& action = change.action;
  const auto failure =
      recorder_.record({.id = change.id,
                        .op = action.op == Op::kCreate && action.target.exists() ? Op::kWrite : action.op,
                        .target = end_of(action.target, change.target_directory),
                        .destination = end_of(action.destination, change.destination_directory),
                        .command = action.command,
                        .appends = change.appends,
                        .regardless = observes_,
                        .gave_up = [&change] { return change.caller.gave_up(); }});
  change.reversible = !failure;
  return failure ? std::optional(refusal_for(*failure)) : std::nullopt;
}

void Journalling::finished(const Change& change, const Event& event) {
  recorder_.finish(change.id, event.seq, event.error);
}

UndoReport Journalling::take_back(const RunRecord& record, const UndoOptions& options, uint64_t last_seq) {
  note_losses(options.command.value_or(0), last_seq + 1);
  UndoReport report;
  recorder_.stand_aside([&](uint64_t journal_size) {
    report = undo_run(record, options, Standstill{last_seq, journal_size});
  });
  return report;
}

void Journalling::end(Ending& ending, const TakeBack& undo_dry_run) {
  note_losses(0, UINT64_MAX);
  // A quiet policy's scratch is what tools remake. `diff` and `undo` still name it.
  if (!losses_.empty() && !policy_.quiet) {
    constexpr size_t kMostNamed = 5;
    const size_t more = losses_.size() - std::min(losses_.size(), kMostNamed);
    losses_.resize(losses_.size() - more);
    ending.summary.push_back("gone for good, since scratch is not kept: " + join(losses_, ", ") +
                             (more > 0 ? " and " + std::to_string(more) + " more" : ""));
  }
  const bool changed = recorder_.close();
  // What can no longer be undone is said even under -q.
  for (const std::string& eviction : recorder_.evictions()) log_warning(eviction);
  try {
    if (undo_dry_run && !undo_dry_run(record_)) ending.exit_code = kExitFailure;
    if (!changed) return;
    for (const Collected& each : sweep_daily(record_, policy_.undo.max_size))
      log_warning(eviction_text(each));
  } catch (const Error& error) {
    log_error(error.what());
    if (undo_dry_run) ending.exit_code = kExitFailure;
  }
}

}  // namespace berm
