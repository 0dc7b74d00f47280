#include "launcher/guards/watchdog/loop_guard.h"

#include "launcher/gate/advice.h"
#include "launcher/guards/watchdog/fingerprint.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

Watchdog::Senses senses(const Rulebook& rulebook) {
  return {.now = monotonic_ns,
          .fingerprint = fingerprint_of,
          .runs_git = [](const Caller& caller) { return is_git_name(caller.process->name); },
          .is_temp =
              [&rulebook](std::string_view path) {
                return name_matches(rulebook.current().image, kTempRoot, name_of(path));
              }};
}

}  // namespace

LoopGuard::LoopGuard(const Rulebook& rulebook, ProcessTable& processes, EventBus& events)
    : processes_(processes),
      events_(events),
      watchdog_(rulebook.current().policy.watchdog, !rulebook.current().policy.agent.empty(),
                senses(rulebook)) {}

// In preload mode, its exit can be the first that is heard from a shell that system() started.
bool LoopGuard::needs_exit_reports(const Policy& policy) {
  return needs_exit_codes(policy.watchdog) && (policy.mode == Mode::kPreload || !kernel_keeps_exit_status());
}

void LoopGuard::command_ended(const CommandEnd& end) {
  std::unique_lock lock(mutex_);
  watchdog_.ended(end);
  publish_trips(lock, end.leader, end.command.number);
}

std::optional<Refusal> LoopGuard::review(Exec& exec) {
  const auto command = processes_.command(exec.caller.process->command);
  const bool is_berm = name_of(exec.real_path) == "berm" && exec.real_path == read_link("/proc/self/exe");
  std::unique_lock lock(mutex_);
  std::optional<Refusal> refusal = watchdog_.review({command.get(), exec.path, exec.argv, is_berm});
  publish_trips(lock, exec.caller.pid, exec.caller.process->command);
  return refusal;
}

std::optional<Refusal> LoopGuard::review(Change& change) {
  const auto command = processes_.command(change.action.command);
  std::unique_lock lock(mutex_);
  std::optional<Refusal> refusal = watchdog_.review(change.action, change.caller, command.get());
  publish_trips(lock, change.caller.pid, change.action.command);
  return refusal;
}

void LoopGuard::finished(const Change& change, const Event& event) {
  if (event.error != 0) return;
  const std::lock_guard lock(mutex_);
  watchdog_.changed(change.action, change.caller.pid, is_git_name(event.program));
}

void LoopGuard::observe(const Event& event) {
  const bool passed = event.verdict == Outcome::kApproved || event.verdict == Outcome::kWouldDeny;
  // A command that fails because berm would not let it ask a harmless question has not failed at its work.
  const bool excused = event.action == Act::kConnect && probe_of(event) == Probe::kHarmless;
  const bool answered =
      section_of(event.rule) == RuleSection::kWatchdog && (passed || is_refusal(event.verdict));
  if (!answered && !excused) return;
  const std::lock_guard lock(mutex_);
  watchdog_.answered(event.rule, event.command, passed);
}

void LoopGuard::publish_trips(std::unique_lock<std::mutex>& lock, pid_t pid, uint64_t command) {
  const Trips trips = watchdog_.take_trips();
  lock.unlock();  // observe() takes it
  for (const Trip& trip : trips) {
    Event event{.pid = pid,
                .command = command,
                .action = Act::kWatchdog,
                .path = trip.path,
                .rule = trip.rule,
                .message = trip.seen};
    events_.publish(event);
  }
}

}  // namespace berm
