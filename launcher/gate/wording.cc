#include "launcher/gate/wording.h"

#include <algorithm>

#include "launcher/base/events/details.h"
#include "launcher/base/events/secrets.h"
#include "launcher/gate/gauges.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string shortened(std::string text) {
  constexpr size_t kLongest = 300;
  return clipped(std::move(text), kLongest);
}

std::string shown(const Policy& policy, std::string_view path) {
  return shortened(escaped(relative_to(path, policy.workspace)));
}

Refusal path_refusal(const Policy& policy, const Action& action, const Target& end) {
  const Match& match = end.match;
  const std::string it = has_destination(action.op) ? shown(policy, end.path) : "it";
  const std::string key = key_for(match.path_class);
  const bool hidden = match.path_class == PathClass::kDeny;
  const RuleKey decided_by = hidden ? RuleKey::kPathDeny : RuleKey::kPathReadOnly;
  if ((match.flags & kRuleLocked) != 0) {
    return {.rule = decided_by,
            .reason = key + " covers " + it + " as one of berm's own files, which no policy can open up.",
            .advice = "Leave it alone.",
            .firm = true};
  }
  if ((match.flags & kRuleDevice) != 0) {
    return {.rule = decided_by,
            .reason = "a device may be written to, but not changed or removed.",
            .advice = "Leave it as it is."};
  }
  if (match.rule >= policy.filesystem.rules.size()) {
    return {.rule = decided_by,
            .reason = hidden ? "no filesystem rule covers " + it + "."
                             : "a symlink there would lead around a " + key + " or deny rule beneath it.",
            .advice = "Work without it."};
  }
  const PathRule& rule = policy.filesystem.rules[match.rule];
  const std::string cited = key + " \"" + escaped(rule.text) + "\" (" + escaped(rule.origin.where()) + ")";
  if (hidden) {
    return {.rule = decided_by,
            .reason = cited + " hides " + it + ".",
            .advice = "Do not look for another way in; work without it."};
  }
  return {.rule = decided_by,
          .reason = cited + " covers " + it + ".",
          .advice = is_within(end.path, policy.workspace)
                        ? "Reads still work; leave it as it is."
                        : "Reads still work; write in the workspace or $TMPDIR."};
}

Refusal budget_refusal(const Policy& policy, const Ledger& ledger, Budget budget, uint64_t configured,
                       bool foreseen = false) {
  const RuleKey key = key_of(budget);
  const uint64_t limit = ledger.with_grants(budget, configured);
  // Nobody knows how much more a job needs, so it is offered as much again.
  constexpr uint64_t kLeastOffered = 10;
  return {.error = EDQUOT,
          .rule = key,
          .reason = std::string(name_for(key)) + " (" + std::to_string(limit) +
                    (foreseen ? ") would be passed by this command." : ") is used up."),
          .advice = "Reads still work; stop and report what is left.",
          .mend = Allowance{Allowance::Kind::kFiles, std::to_string(std::max(limit, kLeastOffered))},
          .ask = policy.budget.ask};
}

Refusal rate_refusal(const Limits& limits, Op op) {
  const Rate& rate = op == Op::kExec ? limits.execs : op == Op::kConnect ? limits.connects : limits.changes;
  const RuleKey key = rate_key(op);
  const uint64_t seconds = rate.period_ns / kSecond;
  const std::string period = seconds == 3600 ? "h"
                             : seconds == 60 ? "min"
                             : seconds == 1  ? "s"
                                             : std::to_string(seconds) + "s";
  return {.error = EDQUOT,
          .rule = key,
          .reason =
              std::string(name_for(key)) + " (" + std::to_string(rate.count) + "/" + period + ") is used up.",
          .advice = "Slow down, and try again after a pause."};
}

}  // namespace

RuleKey rate_key(Op op) {
  return op == Op::kExec      ? RuleKey::kExecRate
         : op == Op::kConnect ? RuleKey::kConnectRate
                              : RuleKey::kChangeRate;
}

Refusal refusal_for(const Policy& policy, const Ledger& ledger, const Action& action,
                    const Verdict& verdict) {
  const Limits& limits = policy.limits;
  switch (verdict.reason) {
    case Reason::kPath:
      return path_refusal(policy, action, verdict.on_destination ? action.destination : action.target);
    case Reason::kExisting:
      return {.rule = RuleKey::kExisting,
              .reason = "filesystem.existing (keep) lets only files made in this run change.",
              .advice = "Write your version to a new file, and tell the user."};
    case Reason::kFileSize:
      return {.error = EFBIG,
              .rule = RuleKey::kMaxFileSize,
              .reason =
                  "filesystem.max_file_size (" + counted(limits.max_file_size, "byte") + ") would be passed.",
              .advice = "Write less."};
    case Reason::kMaxFiles:
      return budget_refusal(policy, ledger, Budget::kFiles, limits.max_files, verdict.foreseen);
    case Reason::kMaxFilesPerProcess:
      return budget_refusal(policy, ledger, Budget::kFilesPerProcess, limits.max_files_per_process);
    case Reason::kMaxFilesPerCommand:
      return budget_refusal(policy, ledger, Budget::kFilesPerCommand, limits.max_files_per_command);
    case Reason::kMaxDeletes: {
      Refusal refusal =
          budget_refusal(policy, ledger, Budget::kDeletes, limits.max_deletes, verdict.foreseen);
      if (action.target.stake == Stake::kHeld && policy.budget.free_git)
        refusal.reason += " It counts committed files too, unless git removes them, as with `git rm`.";
      return refusal;
    }
    case Reason::kMaxAtRisk: {
      Refusal refusal = budget_refusal(policy, ledger, Budget::kAtRisk, limits.max_at_risk, verdict.foreseen);
      refusal.reason += " It counts the files overwritten or deleted that git has no copy of.";
      return refusal;
    }
    case Reason::kHistory:
      return {.error = EDQUOT,
              .rule = RuleKey::kMaxAtRisk,
              .reason = "it is part of git's history, and losing that passes budget.max_at_risk by itself.",
              .advice = "Leave a repository's own files to git, or ask the user to remove it.",
              .ask = policy.budget.ask};
    case Reason::kMaxWrites:
      return budget_refusal(policy, ledger, Budget::kWrites, limits.max_writes);
    case Reason::kRate:
      return rate_refusal(limits, action.op);
    default:
      return {.error = EDQUOT,
              .rule = RuleKey::kBudget,
              .reason = "this run has touched more distinct paths than the budget ledger can hold.",
              .advice = "Ask the user to start a new run.",
              .firm = true};
  }
}

std::string refusal_message(const Policy& policy, const Event& event, const Refusal& refusal) {
  const std::string rest = refusal.advice.empty() ? refusal.reason : refusal.reason + " " + refusal.advice;
  std::string message = std::string("refused ") + name_for(event.action);
  if (event.action == Act::kRequest) return message + " " + shortened(request_line(event)) + ": " + rest;
  if (event.action == Act::kStatement)
    return message + " on " + shortened(escaped(event.target)) + ": " + rest;
  if (event.action == Act::kCredential) return "refused use of " + escaped(event.target) + ": " + rest;
  if (event.action == Act::kModel) message += " request";
  if (!event.argv.empty()) {
    message += " of " + shortened(shell_words(mask_secrets(event.argv)));
  } else if (!event.path.empty()) {
    message += " of " + shown(policy, event.path);
  }
  if (!event.target.empty()) message += " to " + shown(policy, event.target);
  return message + ": " + rest;
}

std::string RepeatFilter::line_for(const Event& event, uint64_t now) {
  constexpr uint64_t kQuiet = 10 * kSecond;  // after which a refusal is news again
  constexpr size_t kShownInAStreak = 3;
  constexpr size_t kManyStreaks = 1024;
  const std::lock_guard lock(mutex_);
  if (streaks_.size() >= kManyStreaks) streaks_.clear();
  Streak& streak = streaks_[{event.pid, event.rule}];
  if (now - streak.last > kQuiet) streak = {};
  streak.last = now;
  if (streak.noted || std::count(streak.shown.begin(), streak.shown.end(), event.message) != 0) return "";
  if (streak.shown.size() < kShownInAStreak) {
    streak.shown.push_back(event.message);
    return "berm: " + event.message + "\n";
  }
  streak.noted = true;
  return std::string("berm: further refusals by ") + name_for(event.rule) +
         " are not shown; `berm why` has the latest.\n";
}

}  // namespace berm
