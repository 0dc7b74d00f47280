#include "launcher/gate/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "launcher/base/events/details.h"
#include "launcher/base/processes/relay.h"
#include "launcher/gate/advice.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// The files behind the descriptors that the program inherits open for writing.
std::vector<std::pair<uint64_t, uint64_t>> inherited_files() {
  std::vector<std::pair<uint64_t, uint64_t>> files;
  for (const auto& entry : list_directory("/proc/self/fd").value_or(std::vector<DirectoryEntry>())) {
    const int fd = static_cast<int>(strtol(entry.name.c_str(), nullptr, 10));
    struct stat status {};
    if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && fstat(fd, &status) == 0) {
      files.emplace_back(status.st_dev, status.st_ino);
    }
  }
  return files;
}

// Thread libraries, browsers and runtimes set these on themselves.
bool is_own_process_setting(std::string_view path, pid_t pid) {
  const std::string_view name = name_of(path);
  return (name == "comm" || name == "oom_score_adj" || name == "coredump_filter") &&
         is_within(path, "/proc/" + std::to_string(pid));
}

// Under --observe, what a path rule would have refused goes ahead, and can be undone.
void open_up(Target& end) {
  if (is_changeable(end.match.path_class)) return;
  const bool is_system = is_within(end.path, "/proc") || is_within(end.path, "/sys");
  end.match.path_class = is_system ? PathClass::kScratch : PathClass::kUncounted;
}

}  // namespace

Gate::Gate(Rulebook& rulebook, Ledger& ledger, ProcessTable& processes, EventBus& events, Options options)
    : rulebook_(rulebook),
      ledger_(ledger),
      processes_(processes),
      events_(events),
      options_(std::move(options)),
      inherited_(inherited_files()) {}

const ProcessFacts& Gate::identify(Caller& caller) {
  if (!caller.process) {
    processes_.notice_ends();
    caller.process = processes_.facts_of(caller.pid);
  }
  return *caller.process;
}

void Gate::annotate(Action& action, Caller& caller) {
  classify(rules().image, action);
  Target& target = action.target;
  if (action.op == Op::kWrite && target.match.path_class == PathClass::kReadOnly &&
      (target.match.flags & kRuleLocked) == 0) {
    // A descriptor that the user handed over is the user's own grant, also when reopened as /dev/stdout.
    const bool inherited =
        std::count(inherited_.begin(), inherited_.end(), std::pair(target.device, target.inode)) != 0;
    if (inherited || is_own_process_setting(target.path, caller.pid))
      target.match.path_class = PathClass::kScratch;
  }
  if (action.op == Op::kRead || !(is_recorded(action) || needs_annotation(rules().image, action))) return;
  const ProcessFacts& process = identify(caller);
  action.command = process.command;
  action.process = process.id;
  for (Guard* guard : guards_) guard->annotate(action, caller);
}

Event Gate::event_for(Caller& caller, Act act) {
  const ProcessFacts& process = identify(caller);
  return {.pid = caller.pid, .program = process.name, .command = process.command, .action = act};
}

Event Gate::event_for(const Action& action, Caller& caller) {
  Event event = event_for(caller, act_for(action.op));
  event.path = action.target.path;
  event.directory = (action.op == Op::kCreate ? action.makes : action.target.kind) == FileKind::kDirectory;
  if (action.op != Op::kRead) event.path_class = action.target.match.path_class;
  if (has_destination(action.op)) {
    event.target = action.destination.path;
    event.path_class = std::min(action.target.match.path_class, action.destination.match.path_class);
  }
  if (action.op == Op::kRename && action.destination.exists()) event.details = R"({"replaces":true})";
  return event;
}

Refusal Gate::completed(Refusal refusal, const Event& event) const {
  if (!refusal.mend) refusal.mend = mend_by_rule(rules().policy, event, refusal.rule);
  return refusal;
}

Ruling Gate::conclude(Event& event, const Refusal& refusal) {
  if (refusal.error == EINTR || refusal.error == kStartOver) {
    event.error = refusal.error;
    return {.error = refusal.error};
  }
  const bool observing = observes() && !refusal.firm;
  Event refused = event;
  refused.verdict = observing ? Outcome::kWouldDeny : refusal.outcome;
  refused.rule = refusal.rule;
  refused.error = refusal.error;
  refused.id = refusal.id;
  refused.details = joined_details(event.details, refusal.details);
  refused.message = refusal_message(rules().policy, event, refusal);
  const Probe probe = observing ? Probe::kNone : refusal.probe;
  for (Guard* guard : guards_) {
    const std::string more = observing || probe != Probe::kNone ? "" : guard->refused(refused);
    if (!more.empty()) refused.message += " " + more;
  }
  Advice advice = observing ? Advice() : mending_advice(rules().policy, options_.run, refusal);
  if (!advice.text.empty()) refused.message += " " + advice.text;
  if (!refusal.advice.empty()) advice.text = refusal.advice + (advice.text.empty() ? "" : " ") + advice.text;
  attach_advice(refused, advice, probe);
  if (probe == Probe::kOptional && !is_routine_attempt(refused)) probes_.add(refused);
  if (probe != Probe::kNone) refused.verdict = Outcome::kProbed;
  events_.publish(refused);
  if (observing) return {};
  event = std::move(refused);
  const bool silent = probe != Probe::kNone || is_routine_attempt(event);
  return {refusal.error, silent ? "" : repeats_.line_for(event, monotonic_ns())};
}

std::string Gate::settle_probes(std::optional<uint64_t> command, bool failed) {
  std::string lines;
  for (Event& refusal : probes_.take(command, failed)) {
    events_.publish(refusal);
    lines += "berm: " + refusal.message + "\n";
  }
  return lines;
}

Ruling Gate::contest(Event& event, const Approver::Question& question) {
  const Refusal refusal = completed(question.refusal, event);
  if (is_lifted(rules().policy, refusal)) return {};
  if (!refusal.ask || approver_ == nullptr || observes()) return conclude(event, refusal);
  Relay::about_to_block();
  const std::optional<Refusal> answer = approver_->ask(
      {refusal, question.event, question.caller, question.action, question.exec, question.connect});
  return answer ? conclude(event, *answer) : Ruling{};
}

int Gate::await_undo(const Action& action, Caller& caller) {
  processes_.notice_ends();
  return turnstile_.wait(action, caller);
}

Refusal Gate::refusal_of(const Action& action, const Verdict& verdict, Caller& caller) {
  const PathRules now = rules();
  Refusal refusal = refusal_for(now.policy, ledger_, action, verdict);
  identify(caller);
  mender_.complete(refusal, now, action, verdict, caller);
  return refusal;
}

void Gate::note_crossing(const Action& action) {
  if (action.op != Op::kRename) return;
  for (Guard* guard : guards_) guard->crossed(action);
}

Ruling Gate::appeal(Action& action, const Verdict& verdict, Caller& caller) {
  // A program that renames or links across classes is told EXDEV and copies instead; nothing has been refused
  // it yet.
  if (verdict.reason == Reason::kCrossesClass) {
    action.waived = observes();
    if (!action.waived) note_crossing(action);
    return {.error = action.waived ? 0 : EXDEV};
  }
  // An undo may be about to return the budget.
  if (const int error = is_budget(verdict.reason) ? await_undo(action, caller) : 0; error != 0)
    return {error};
  Event event = event_for(action, caller);
  const Refusal refusal = refusal_of(action, verdict, caller);
  Ruling ruling = contest(event, {refusal, event, caller, &action});
  if (ruling.error != 0) return ruling;
  if (verdict.reason == Reason::kPath && refusal.ask && refusal.mend && !observes()) {
    // The person approved a new work tree, and so all that goes into it.
    rulebook_.grant(*refusal.mend);
    annotate(action, caller);
  }
  action.waived = true;
  if (verdict.reason == Reason::kPath) open_up(verdict.on_destination ? action.destination : action.target);
  return ruling;
}

Ruling Gate::wait_out(Event& event, Op op, Caller& caller, uint64_t delay_ns) {
  if (delay_ns == 0) return {};
  if (!observes() && !wait_for_caller(caller, delay_ns)) return {.error = EINTR};
  event.verdict = Outcome::kDelayed;
  event.rule = rate_key(op);
  return {};
}

Ruling Gate::reserve(Reservation& reservation, Action& action, Caller& caller, int foregone_error) {
  Ruling ruling;
  while (ruling.error == 0) {
    const Verdict& verdict = reservation.decide(monotonic_ns());
    if (verdict.allowed()) break;
    ruling = foregone_error != 0 ? Ruling{foregone_error} : appeal(action, verdict, caller);
  }
  return ruling;
}

Ruling Gate::probe(Action& action, Caller& caller) {
  annotate(action, caller);
  return {.error = !observes() && would_refuse(rules().image, &ledger_, action) ? EACCES : 0};
}

template <typename Request>
Ruling Gate::review(Request& request, Event& event, const Subject& subject) {
  for (Guard* guard : guards_) {
    const std::optional<Refusal> refusal = guard->review(request);
    if (subject.connect != nullptr) event.target = subject.connect->target;
    if (subject.connect != nullptr && subject.connect->routine) {
      return {.error = refusal && (refusal->firm || !observes()) ? refusal->error : 0};
    }
    if (!refusal) continue;
    Ruling ruling =
        contest(event, {*refusal, event, request.caller, subject.action, subject.exec, subject.connect});
    if (ruling.error != 0) return ruling;
  }
  return {};
}

Ruling Gate::review_change(Change& change, Event& event) {
  change.id = ++changes_;
  return review(change, event, {.action = &change.action});
}

Ruling Gate::pace(Event& event, Op op, Caller& caller) {
  const Action action{.op = op};
  const Verdict verdict = decide(rules().image, ledger_, action, monotonic_ns());
  if (!verdict.allowed()) return conclude(event, completed(refusal_of(action, verdict, caller), event));
  return wait_out(event, op, caller, verdict.delay_ns);
}

Ruling Gate::read(Action& action, Caller& caller) {
  classify(rules().image, action);
  const Verdict verdict = check_paths(action);
  if (!verdict.allowed()) return appeal(action, verdict, caller);
  if (rules().policy.audit.reads && action.target.kind != FileKind::kAnonymous) {
    Event event = event_for(action, caller);
    events_.publish(event);
  }
  return {};
}

Ruling Gate::exec(Exec& exec) {
  Caller& caller = exec.caller;
  const ProcessTable::Launch launch{caller.pid, caller.tid, exec.spawns, exec.argv, exec.known_directory};
  processes_.notice_ends();
  if (const int error = turnstile_.wait(caller); error != 0) return {error};
  caller.process = processes_.facts_of(caller.pid, &launch);
  exec.approvals = caller.process->approvals;

  Ruling ruling = review_exec(exec);
  if (ruling.error != 0) {
    processes_.note_refused(launch);
  } else {
    processes_.note_started(launch, {std::string(exec.covered ? name_of(exec.path) : ""), exec.real_path,
                                     exec.may_be_script, std::move(exec.marks), std::move(exec.approvals)});
  }
  return ruling;
}

Ruling Gate::review_exec(Exec& exec) {
  Event event = event_for(exec.caller, Act::kExec);
  event.path = exec.path;
  event.argv = exec.argv;
  Action action{.op = Op::kExec, .target = {.path = exec.real_path, .kind = FileKind::kFile}};
  classify(rules().image, action);
  Ruling ruling;
  if (const Verdict verdict = check_paths(action); !verdict.allowed()) {
    ruling = conclude(event, refusal_of(action, verdict, exec.caller));
  }
  if (ruling.error == 0) ruling = review(exec, event, {.exec = &exec});
  if (ruling.error == 0) ruling = pace(event, Op::kExec, exec.caller);
  if (ruling.error != 0) return ruling;
  if (exec.flag != RuleKey::kNone) event.rule = exec.flag;
  events_.publish(event);
  return ruling;
}

Ruling Gate::connect(Connect& connect) {
  Event event = event_for(connect.caller, Act::kConnect);
  Ruling ruling = review(connect, event, {.connect = &connect});
  if (connect.routine) return ruling;
  if (ruling.error == 0) ruling = pace(event, Op::kConnect, connect.caller);
  if (ruling.error == 0) events_.publish(event);
  return ruling;
}

bool wait_for_caller(Caller& caller, uint64_t nanoseconds) {
  Relay::about_to_block();
  const uint64_t deadline = monotonic_ns() + nanoseconds;
  for (uint64_t now = monotonic_ns(); now < deadline; now = monotonic_ns()) {
    if (caller.gave_up()) return false;
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(deadline - now, 20 * kMillisecond)));
  }
  return true;
}

}  // namespace berm
