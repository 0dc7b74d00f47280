#include "launcher/guards/approvals/approvals.h"

#include <fcntl.h>
#include <sys/random.h>
#include <termios.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "launcher/base/events/details.h"
#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/script.h"
#include "launcher/guards/allowances/remember.h"
#include "launcher/guards/approvals/answering_program.h"
#include "launcher/guards/approvals/impact.h"
#include "launcher/guards/approvals/wire.h"
#include "launcher/records/audit/event_text.h"
#include "policy/engine/matcher.h"
#include "policy/network/address.h"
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

// What "this rule" means to the person who approves it. One change can pass several budgets at once, and the
// reason is what tells the entries of a list apart.
std::string rule_of(const Refusal& refusal) {
  if (section_of(refusal.rule) == RuleSection::kBudget) return name_for(RuleKey::kBudget);
  const bool is_list = refusal.rule == RuleKey::kCommandsAsk || refusal.rule == RuleKey::kApprovalAsk ||
                       refusal.rule == RuleKey::kHttpAsk || refusal.rule == RuleKey::kCredentialsAsk ||
                       refusal.rule == RuleKey::kGuardConfig;
  return is_list ? refusal.reason : name_for(refusal.rule);
}

AllowanceStore store_of(const Policy& policy) { return {state_directory(), policy.workspace}; }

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

Refusal refusal_after(Refusal refusal, const Answer& answer, bool asks_in_place) {
  refusal.ask = false;
  refusal.outcome = answer.outcome;
  refusal.id = answer.id;
  if (answer.outcome == Outcome::kRejected) refusal.details = answer_details(answer);
  refusal.reason += " " + (answer.cause.empty() ? "It was rejected." : answer.cause);
  if (!answer.note.empty()) refusal.advice = "The note says: \"" + answer.note + "\"";
  if (!answer.instead.empty()) {
    refusal.advice =
        (answer.note.empty() ? "" : refusal.advice + " ") + "Run this instead: " + answer.instead;
  }
  if (answer.outcome == Outcome::kExpired) {
    refusal.advice += asks_in_place
                          ? " The user did not answer berm's question; try again when they are back."
                          : " Before you try again, ask the user to open `berm watch` in another terminal.";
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

Approvals::Approvals(Gate& gate, ProcessTable& processes, EventBus& events, const RunRecord& record,
                     bool quiet)
    : gate_(gate),
      processes_(processes),
      events_(events),
      record_(record),
      policy_(gate.rules().policy),
      quiet_(quiet),
      triggers_(policy_.approval),
      desk_(policy_.approval.timeout_ns, is_attended(policy_),
            [this](const Allowance& allowance) { remember(store_of(policy_), {allowance}); }) {
  for (const PathRule& rule : policy_.approval.paths) {
    if (match_path(gate_.rules().image, rule.base).path_class != PathClass::kScratch) continue;
    log_warning("approval.ask \"" + escaped(rule.text) +
                "\" lies in scratch, where changes are never held; put it under filesystem.allow too");
  }
}

void Approvals::serve(ControlServer& control) {
  serve_desk(control, desk_, record_.user, [this] { return gauges_of(policy_.limits, gate_.ledger()); });
}

std::optional<Refusal> Approvals::review(Change& change) {
  const auto& approved = change.caller.process->marks.removable;
  if (!approved) return triggers_.for_change(change.action, &gate_.ledger());
  if (is_listed(*approved, change.action.target.path)) return std::nullopt;
  return Refusal{.rule = RuleKey::kCommandsAsk,
                 .reason = "it is not among the files that this `git clean` was approved for.",
                 .advice = "Leave it where it is.",
                 .outcome = Outcome::kRejected};
}

std::optional<Refusal> Approvals::review(Exec& /*exec*/) { return triggers_.for_every("exec"); }

std::optional<Refusal> Approvals::review(Connect& connect) {
  const auto destination =
      connect.socket_type == SOCK_STREAM ? Destination::parse(connect.target) : std::nullopt;
  return triggers_.for_connect(destination ? destination->port : std::nullopt);
}

Request Approvals::request_for(const Question& question, const Asker& asker) {
  const Event& event = question.event;
  const std::string& workspace = policy_.workspace;
  const auto program = processes_.program_of(event.pid);
  Request request{.id = new_id(),
                  .run = record_.id,
                  .workspace = escaped(workspace),
                  .pid = event.pid,
                  .program = escaped(event.program),
                  .command = asker.command,
                  .asked_by = program ? command_summary(program->argv) : "",
                  .action = name_for(event.action),
                  .subject = subject_of(event, workspace),
                  .path = escaped(event.path),
                  .target = escaped(event.target),
                  .argv = mask_secrets(event.argv),
                  .rule = name_for(question.refusal.rule),
                  .reason = question.refusal.reason,
                  .whole_process = asker.reach != Asker::Reach::kAction};
  request.lasting = lasting_mend(gate_.rules().policy, question.refusal);
  if (!request.argv.empty()) {
    // argv[0] is the caller's to choose, so it is shown only if it is the file's name.
    std::vector<std::string> words = request.argv;
    if (name_of(words[0]) != name_of(event.path)) words[0] = event.path;
    request.subject = shell_words(words);
  }
  for (std::string& word : request.argv) word = escaped(word);
  if (const auto command = processes_.command(asker.command))
    request.command_line = command_summary(command->argv);

  const PathRules rules = gate_.rules();
  request.impact = question.action != nullptr
                       ? impact_of(*question.action, event.pid, program.get(), asker.reach, rules)
                   : question.exec != nullptr    ? impact_of(*question.exec, rules)
                   : question.connect != nullptr ? impact_of(*question.connect)
                                                 : Impact{.summary = question.refusal.effect};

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
                        const std::string& details) {
  Event event = question.event;
  event.verdict = outcome;
  event.rule = question.refusal.rule;
  event.id = id;
  event.message = std::move(message);
  event.details = joined_details(event.details, details);
  events_.publish(event);
}

void Approvals::announce(const Question& question, const Request& request) {
  const std::string message = "held " + request.action + " of " + request.subject + ": " + request.reason +
                              " Answer with `berm approve " + request.id + "` or `berm reject " + request.id +
                              "`.";
  publish(question, Outcome::kHeld, request.id, message, held_details(request));
  if (show_in_place_) return show_in_place_();
  ring_bell();
  if (isatty(STDERR_FILENO) == 0 && !quiet_ && policy_.approval.command.empty()) log_note(message);
}

std::optional<Answer> Approvals::hold(const Question& question, Asker asker) {
  if (asker.is_change)
    asker.reach = reach_of(processes_.program_of(question.caller.pid).get(), gate_.rules().image);
  Request request = request_for(question, asker);
  const std::vector<std::string>& command = policy_.approval.command;
  std::optional<AnsweringProgram> program;
  bool announced = false;
  std::optional<Answer> answer = desk_.hold(request, asker, [&] {
    if (!std::exchange(announced, true)) {
      announce(question, request);
      if (!command.empty()) program.emplace(command, request, gate_.rules().image);
    }
    if (const auto given = program ? program->poll() : std::nullopt) desk_.decide(request.id, *given);
    return !question.caller.gave_up();
  });

  if (!answer) {
    // Not a refusal: nobody said no, and the call may be made again.
    Event event = gate_.event_for(question.caller, Act::kWithdraw);
    event.id = request.id;
    event.message =
        request.action + " of " + request.subject + " is no longer held: its caller was interrupted.";
    events_.publish(event);
    const std::lock_guard lock(mutex_);
    interrupted_[question.caller.tid] = std::move(request);
    return answer;
  }
  answer->id = request.id;
  // This run is among them, and must follow it before the caller's next call.
  if (answer->scope == Scope::kAlways) tell_live_runs(store_of(policy_));
  if (request.impact.selectable && !answer->only) answer->only = request.impact.paths;
  if (answer->outcome == Outcome::kApproved) {
    publish(question, Outcome::kApproved, request.id,
            answer->by + " approved " + request.action + " of " + request.subject + ".",
            answer_details(*answer));
  } else {
    answer->only.reset();
  }
  return answer;
}

std::optional<Refusal> Approvals::ask(const Question& question) {
  Exec* exec = question.exec;
  const Asker asker{.rule = rule_of(question.refusal),
                    .process = question.caller.process->id,
                    .command = question.event.command,
                    .turn = events_.turn(),
                    .is_change = question.action != nullptr};
  std::optional<Answer> answer = exec != nullptr ? precedents_.follow(*exec, asker.rule) : std::nullopt;
  if (!answer) answer = desk_.standing(asker);
  if (!answer) {
    answer = hold(question, asker);
    if (!answer) return Refusal{.error = EINTR};
    if (exec != nullptr) precedents_.set(*exec, asker.rule, *answer);
  }
  if (answer->outcome != Outcome::kApproved)
    return refusal_after(question.refusal, *answer, show_in_place_ != nullptr);

  // Files that appear while the person decides were not in the list, so they stay too.
  if (exec != nullptr && answer->only) {
    std::vector<std::string> paths;
    for (const std::string& entry : *answer->only) paths.push_back(path_of_entry(entry, policy_.workspace));
    std::sort(paths.begin(), paths.end());
    exec->marks.removable = std::make_shared<const std::vector<std::string>>(std::move(paths));
  }
  return std::nullopt;
}

}  // namespace berm
