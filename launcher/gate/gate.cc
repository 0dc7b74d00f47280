#include "launcher/gate/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "launcher/base/processes/relay.h"
#include "launcher/gate/run.h"
#include "launcher/gate/tree_move.h"
#include "launcher/gate/wording.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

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

struct Gate::Compiled {
  explicit Compiled(const Policy& source) : policy(source), image(source) {}
  explicit Compiled(std::unique_ptr<Policy> source)
      : owned(std::move(source)), policy(*owned), image(policy) {}

  std::unique_ptr<Policy> owned;
  const Policy& policy;
  CompiledImage image;
};

Admission::Admission(const Action& action, Caller& caller) : change{action, caller} {}
Admission::~Admission() = default;

Gate::Gate(Run& run) : run_(run), folder_(std::make_unique<Folder>()) {}

Gate::~Gate() {
  while (!features_.empty()) features_.pop_back();
}

void Gate::open() {
  inherited_ = inherited_files();
  features_ = make_features(run_);
  current_ = compiled_.emplace_back(std::make_unique<Compiled>(run_.policy)).get();
}

PathRules Gate::rules() const {
  const Compiled* compiled = current_;
  return {compiled->policy, compiled->image.get()};
}

void Gate::grant_path(const std::string& path) {
  const std::lock_guard lock(grant_mutex_);
  if ((match_path(rules().image, path).flags & kRuleLocked) != 0) {
    throw Error(escaped(path) + " is one of berm's own files, which nothing can grant");
  }
  auto policy = std::make_unique<Policy>(rules().policy);
  policy->filesystem.rules.push_back({.path_class = PathClass::kGuarded,
                                      .base = path,
                                      .text = path,
                                      .origin = {.file = "berm grant", .layer = INT32_MAX}});
  current_ = compiled_.emplace_back(std::make_unique<Compiled>(std::move(policy))).get();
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
  if (!is_recorded(action)) return;
  for (const auto& feature : features_) feature->annotate(action, caller);
}

Event Gate::event_for(const Caller& caller, std::string action) const {
  return {.pid = caller.pid, .program = programs_.name_of(caller.pid), .action = std::move(action)};
}

Event Gate::event_for(const Action& action, const Caller& caller) const {
  Event event = event_for(caller, name_for(action.op));
  event.command = action.command;
  event.path = action.target.path;
  event.directory = (action.op == Op::kCreate ? action.makes : action.target.kind) == FileKind::kDirectory;
  if (action.op != Op::kRead) event.path_class = action.target.match.path_class;
  if (has_destination(action.op)) {
    event.target = action.destination.path;
    event.path_class = std::min(action.target.match.path_class, action.destination.match.path_class);
  }
  return event;
}

void Gate::publish(Event& event) {
  for (const auto& feature : features_) feature->describe(event);
  const std::lock_guard lock(publish_mutex_);
  event.seq = ++published_;
  event.time_ns = unix_time_ns();
  for (const auto& feature : features_) feature->observe(event);
}

Ruling Gate::refuse(Event event, const Refusal& refusal) { return conclude(event, refusal); }

Ruling Gate::conclude(Event& event, const Refusal& refusal) {
  if (refusal.error == EINTR) {
    event.error = EINTR;
    return {.error = EINTR};
  }
  const bool observing = run_.options.observe && !refusal.firm;
  Event refused = event;
  refused.verdict = observing ? Outcome::kWouldDeny : refusal.outcome;
  refused.rule = refusal.rule;
  refused.error = refusal.error;
  refused.id = refusal.id;
  refused.message = refusal_message(run_.policy, event, refusal);
  publish(refused);
  if (observing) return {};
  event = std::move(refused);
  return {refusal.error, is_routine_attempt(event) ? "" : folder_->line_for(event, monotonic_ns())};
}

Ruling Gate::contest(Event& event, const Approver::Question& question) {
  const Refusal& refusal = question.refusal;
  if (!refusal.ask || approver_ == nullptr || run_.options.observe) return conclude(event, refusal);
  Relay::about_to_block();
  const std::optional<Refusal> answer = approver_->ask(question);
  return answer ? conclude(event, *answer) : Ruling{};
}

Ruling Gate::appeal(Action& action, const Verdict& verdict, Caller& caller) {
  // A program that renames or links across classes is told EXDEV and copies instead; nothing has been refused
  // it yet.
  if (verdict.reason == Reason::kCrossesClass) {
    action.waived = run_.options.observe;
    return {.error = action.waived ? 0 : EXDEV};
  }
  Event event = event_for(action, caller);
  const Refusal refusal = refusal_for(rules().policy, run_.ledger, action, verdict);
  Ruling ruling = contest(event, {refusal, event, caller, &action});
  if (ruling.error != 0) return ruling;
  action.waived = true;
  if (verdict.reason == Reason::kPath) open_up(verdict.on_destination ? action.destination : action.target);
  return ruling;
}

Ruling Gate::wait_out(Event& event, Op op, Caller& caller, uint64_t delay_ns) {
  if (delay_ns == 0) return {};
  if (!run_.options.observe && !wait_for_caller(caller, delay_ns)) return {.error = EINTR};
  event.verdict = Outcome::kDelayed;
  event.rule = rate_key(op);
  return {};
}

Ruling Gate::admit(Admission& admission, uint64_t delay_ns) {
  Change& change = admission.change;
  const Action& action = change.action;
  if (splits_links(action) && !run_.options.observe) return {.error = EXDEV};
  admission.event = event_for(action, change.caller);
  Event& event = admission.event;
  Ruling ruling = wait_out(event, action.op, change.caller, delay_ns);
  if (ruling.error == 0 && moves_directory(action)) {
    admission.tree = std::make_unique<TreeMove>(run_, action, change.caller);
    ruling = admission.tree->check();
  }
  if (ruling.error == 0 && is_recorded(action)) {
    change.id = ++changes_;
    ruling = review(change, event, {.action = &action});
    if (ruling.error != 0) {
      for (const auto& feature : features_) feature->finished(change, event);
    }
  }
  if (ruling.error != 0 && admission.tree) admission.tree->settle(false);
  return ruling;
}

void Gate::finish(Admission& admission, int error) {
  if (admission.tree) admission.tree->settle(error == 0);
  if (!is_recorded(admission.change.action)) return;
  Event& event = admission.event;
  event.error = error;
  event.reversible = admission.change.reversible;
  publish(event);
  for (const auto& feature : features_) feature->finished(admission.change, event);
}

template <typename Request>
Ruling Gate::review(Request& request, Event& event, const Subject& subject) {
  for (const auto& feature : features_) {
    const std::optional<Refusal> refusal = feature->review(request);
    if (subject.exec != nullptr) event.command = subject.exec->command;
    if (subject.connect != nullptr) event.target = subject.connect->target;
    if (subject.connect != nullptr && subject.connect->routine) {
      return {.error = refusal && (refusal->firm || !run_.options.observe) ? refusal->error : 0};
    }
    if (!refusal) continue;
    Ruling ruling =
        contest(event, {*refusal, event, request.caller, subject.action, subject.exec, subject.connect});
    if (ruling.error != 0) return ruling;
  }
  return {};
}

Ruling Gate::pace(Event& event, Op op, Caller& caller) {
  const Action action{.op = op};
  const Verdict verdict = decide(rules().image, run_.ledger, action, monotonic_ns());
  if (!verdict.allowed()) return conclude(event, refusal_for(run_.policy, run_.ledger, action, verdict));
  return wait_out(event, op, caller, verdict.delay_ns);
}

Ruling Gate::read(Action& action, Caller& caller) {
  classify(rules().image, action);
  const Verdict verdict = check_paths(action);
  if (!verdict.allowed()) return appeal(action, verdict, caller);
  if (run_.policy.audit.reads && action.target.kind != FileKind::kAnonymous) {
    Event event = event_for(action, caller);
    publish(event);
  }
  return {};
}

Ruling Gate::exec(Exec& exec) {
  Event event = event_for(exec.caller, name_for(Op::kExec));
  event.path = exec.path;
  event.argv = exec.argv;
  Action action{.op = Op::kExec, .target = {.path = exec.real_path, .kind = FileKind::kFile}};
  classify(rules().image, action);
  Ruling ruling;
  if (const Verdict verdict = check_paths(action); !verdict.allowed()) {
    ruling = conclude(event, refusal_for(rules().policy, run_.ledger, action, verdict));
  }
  if (ruling.error == 0) ruling = review(exec, event, {.exec = &exec});
  if (ruling.error == 0) ruling = pace(event, Op::kExec, exec.caller);
  if (ruling.error != 0) return ruling;
  if (!exec.flag.empty()) event.rule = exec.flag;
  publish(event);
  if (!exec.spawns) programs_.note_exec(exec.caller.pid, exec.path);
  return ruling;
}

Ruling Gate::connect(Connect& connect) {
  Event event = event_for(connect.caller, name_for(Op::kConnect));
  Ruling ruling = review(connect, event, {.connect = &connect});
  if (connect.routine) return ruling;
  if (ruling.error == 0) ruling = pace(event, Op::kConnect, connect.caller);
  if (ruling.error == 0) publish(event);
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
