#include "launcher/guards/approvals/approvals.h"

#include <fcntl.h>
#include <sys/random.h>
#include <termios.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/command_tracker.h"
#include "launcher/base/processes/process.h"
#include "launcher/base/processes/script.h"
#include "launcher/guards/approvals/answering_program.h"
#include "launcher/guards/approvals/impact.h"
#include "launcher/guards/approvals/wire.h"
#include "launcher/records/audit/event_text.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool is_attended(const Policy& policy) {
  const auto timeout = policy.origins.find("approval.timeout");
  return !policy.approval.command.empty() || (timeout != policy.origins.end() && !timeout->second.preset) ||
         isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0;
}

std::vector<Gauge> budgets_of(const Limits& limits, const Ledger& ledger) {
  const bool refilled = limits.refill_ns != kUnlimited && ledger.refill_due(monotonic_ns(), limits.refill_ns);
  std::vector<Gauge> gauges;
  const auto add = [&](const char* name, const Counter& counter, uint64_t limit) {
    if (limit == kUnlimited) return;
    gauges.push_back({name, refilled ? 0 : counter.value(ledger.epoch()), ledger.with_grants(limit)});
  };
  add("files", ledger.files, limits.max_files);
  add("deletes", ledger.deletes, limits.max_deletes);
  add("writes", ledger.writes, limits.max_writes);
  return gauges;
}

// What "this rule" means to the person who approves it. One change can pass several budgets at once, and the
// reason is what tells the entries of a list apart.
std::string rule_of(const Refusal& refusal) {
  if (refusal.rule.starts_with("budget.")) return "budget";
  return refusal.rule.ends_with(".ask") ? refusal.reason : refusal.rule;
}

std::string new_id() {
  auto number = static_cast<uint32_t>(monotonic_ns());
  if (getrandom(&number, sizeof number, 0) != sizeof number) number *= 2654435761U;
  char text[8];
  snprintf(text, sizeof text, "%06x", number >> 8);
  return text;
}

// A bell draws nothing, so it cannot spoil a full-screen program. With TOSTOP it could stop a background job.
void ring_bell() {
  const Fd terminal(open("/dev/tty", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  termios settings{};
  if (terminal && tcgetattr(terminal.get(), &settings) == 0 && (settings.c_lflag & TOSTOP) == 0) {
    write_all(terminal.get(), "\a");
  }
}

Refusal refusal_after(Refusal refusal, const Answer& answer) {
  refusal.ask = false;
  refusal.outcome = answer.outcome;
  refusal.id = answer.id;
  refusal.reason += " " + (answer.cause.empty() ? "It was rejected." : answer.cause);
  if (!answer.note.empty()) refusal.advice = "The note says: \"" + answer.note + "\"";
  if (!answer.instead.empty()) {
    refusal.advice =
        (answer.note.empty() ? "" : refusal.advice + " ") + "Run this instead: " + answer.instead;
  }
  if (answer.outcome == Outcome::kExpired) {
    refusal.advice += " Before you try again, ask the user to open `berm watch` in another terminal.";
  }
  return refusal;
}

bool is_listed(const std::vector<std::string>& sorted, std::string_view path) {
  for (; path.size() > 1; path = parent_of(path)) {
    if (std::binary_search(sorted.begin(), sorted.end(), path)) return true;
  }
  return false;
}

}  // namespace

Approvals::Approvals(Run& run)
    : run_(run),
      triggers_(run.policy.approval),
      desk_(run.policy.approval.timeout_ns, is_attended(run.policy)) {
  lock_answering_program(run.policy);
  run.gate.set_approver(this);
  serve_desk(run.control, desk_, run.record.user,
             [&run] { return budgets_of(run.policy.limits, run.ledger); });
}

void Approvals::started(pid_t /*child*/) {
  for (const PathRule& rule : run_.policy.approval.paths) {
    if (match_path(run_.gate.rules().image, rule.base).path_class != PathClass::kScratch) continue;
    log_warning("approval.ask \"" + escaped(rule.text) +
                "\" lies in scratch, where changes are never held; put it under filesystem.allow too");
  }
}

std::optional<Refusal> Approvals::review(Change& change) {
  const ExecTags::Tag approved = cleans_.find(change.caller.pid);
  if (!approved) return triggers_.for_change(change.action, &run_.ledger);
  if (is_listed(*approved, change.action.target.path)) return std::nullopt;
  return Refusal{.rule = "commands.ask",
                 .reason = "it is not among the files that this `git clean` was approved for.",
                 .advice = "Leave it where it is.",
                 .outcome = Outcome::kRejected};
}

std::optional<Refusal> Approvals::review(Exec& /*exec*/) { return triggers_.for_every("exec"); }

std::optional<Refusal> Approvals::review(Connect& /*connect*/) { return triggers_.for_every("connect"); }

void Approvals::spawned(Caller& caller, pid_t child) {
  trails_.spawned(caller, child);
  cleans_.spawned(caller, child);
}

void Approvals::describe(Event& event) {
  if (event.verdict != Outcome::kRejected || !event.details.empty()) return;
  const std::lock_guard lock(mutex_);
  if (const auto found = rejections_.find(event.id); found != rejections_.end())
    event.details = found->second;
}

Request Approvals::request_for(const Question& question, const Asker& asker) {
  const Event& event = question.event;
  const std::string& workspace = run_.policy.workspace;
  Request request{.id = new_id(),
                  .run = run_.record.id,
                  .workspace = escaped(workspace),
                  .pid = event.pid,
                  .program = escaped(event.program),
                  .command = asker.command,
                  .asked_by = command_summary(process_arguments(event.pid)),
                  .action = event.action,
                  .subject = subject_of(event, workspace),
                  .path = escaped(event.path),
                  .target = escaped(event.target),
                  .argv = mask_secrets(event.argv),
                  .rule = question.refusal.rule,
                  .reason = question.refusal.reason,
                  .whole_process = asker.reach != Asker::Reach::kAction};
  if (!request.argv.empty()) {
    // argv[0] is the caller's to choose, so it is shown only if it is the file's name.
    std::vector<std::string> words = request.argv;
    if (name_of(words[0]) != name_of(event.path)) words[0] = event.path;
    request.subject = shell_words(words);
  }
  for (std::string& word : request.argv) word = escaped(word);
  for (const auto& feature : run_.gate.features()) {
    auto* tracker = dynamic_cast<CommandTracker*>(feature.get());
    const auto command = tracker != nullptr && asker.command != 0 ? tracker->find(asker.command) : nullptr;
    if (command) request.command_line = command_summary(command->argv);
  }

  const PathRules rules = run_.gate.rules();
  request.impact = question.action != nullptr ? impact_of(*question.action, event.pid, asker.reach, rules)
                   : question.exec != nullptr ? impact_of(*question.exec, rules)
                                              : impact_of(*question.connect);

  // A call that a signal interrupted is made again. It keeps its id, which a person may be typing, and its
  // expiry, which a timer would otherwise put off for ever.
  const std::lock_guard lock(mutex_);
  if (auto earlier = interrupted_.extract(question.caller.tid)) {
    Request same = request;
    same.id = earlier.mapped().id;
    same.time_ns = earlier.mapped().time_ns;
    same.expires_ns = earlier.mapped().expires_ns;
    if (unix_time_ns() < same.expires_ns + kSecond && request_json(same) == request_json(earlier.mapped()))
      return same;
  }
  return request;
}

void Approvals::publish(const Question& question, Outcome outcome, const std::string& id, std::string message,
                        std::string details) {
  Event event = question.event;
  event.verdict = outcome;
  event.rule = question.refusal.rule;
  event.id = id;
  event.message = std::move(message);
  event.details = std::move(details);
  run_.gate.publish(event);
}

void Approvals::announce(const Question& question, const Request& request) {
  const std::string message = "held " + request.action + " of " + request.subject + ": " + request.reason +
                              " Answer with `berm approve " + request.id + "` or `berm reject " + request.id +
                              "`.";
  publish(question, Outcome::kHeld, request.id, message, held_details(request));
  ring_bell();
  if (isatty(STDERR_FILENO) == 0 && !run_.options.quiet && run_.policy.approval.command.empty())
    log_note(message);
}

std::optional<Answer> Approvals::hold(const Question& question, Asker asker) {
  if (asker.is_change) asker.reach = reach_of(asker.pid, run_.gate.rules().image);
  Request request = request_for(question, asker);
  const std::vector<std::string>& command = run_.policy.approval.command;
  std::optional<AnsweringProgram> program;
  bool announced = false;
  std::optional<Answer> answer = desk_.hold(request, asker, [&] {
    if (!std::exchange(announced, true)) {
      announce(question, request);
      if (!command.empty()) program.emplace(command, request, run_.gate.rules().image);
    }
    if (const auto given = program ? program->poll() : std::nullopt) desk_.decide(request.id, *given);
    return !question.caller.gave_up();
  });

  if (!answer) {
    // Not a refusal: nobody said no, and the call may be made again.
    Event event = run_.gate.event_for(question.caller, "withdraw");
    event.command = asker.command;
    event.id = request.id;
    event.message =
        request.action + " of " + request.subject + " is no longer held: its caller was interrupted.";
    run_.gate.publish(event);
    const std::lock_guard lock(mutex_);
    interrupted_[question.caller.tid] = std::move(request);
    return answer;
  }
  answer->id = request.id;
  if (request.impact.selectable && !answer->only) answer->only = request.impact.paths;
  if (answer->outcome == Outcome::kApproved) {
    publish(question, Outcome::kApproved, request.id,
            answer->by + " approved " + request.action + " of " + request.subject + ".",
            answer_details(*answer));
  } else {
    answer->only.reset();
    const std::lock_guard lock(mutex_);
    rejections_[request.id] = answer_details(*answer);
  }
  return answer;
}

std::optional<Refusal> Approvals::ask(const Question& question) {
  const Exec* exec = question.exec;
  const Asker asker{.rule = rule_of(question.refusal),
                    .pid = question.caller.pid,
                    .start_time = process_info(question.caller.pid).value_or(ProcessInfo{}).start_time,
                    .command = question.event.command,
                    .is_change = question.action != nullptr};
  std::optional<Answer> answer = exec != nullptr ? trails_.follow(*exec, asker.rule) : std::nullopt;
  if (!answer) answer = desk_.standing(asker);
  if (!answer) {
    answer = hold(question, asker);
    if (!answer) return Refusal{.error = EINTR};
    if (exec != nullptr) trails_.start(*exec, asker.rule, *answer);
  }
  if (answer->outcome != Outcome::kApproved) return refusal_after(question.refusal, *answer);

  // Files that appear while the person decides were not in the list, so they stay too.
  if (exec != nullptr && answer->only) {
    std::vector<std::string> paths;
    for (const std::string& entry : *answer->only)
      paths.push_back(path_of_entry(entry, run_.policy.workspace));
    std::sort(paths.begin(), paths.end());
    cleans_.tag(*exec, std::make_shared<const std::vector<std::string>>(std::move(paths)));
  }
  return std::nullopt;
}

}  // namespace berm
