// Feeds the run to the watchdog, and publishes its trips.

#include "launcher/guards/watchdog/watchdog.h"

#include <mutex>

#include "launcher/base/processes/command_tracker.h"
#include "launcher/gate/run.h"
#include "launcher/guards/watchdog/fingerprint.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

class WatchdogFeature : public Feature {
 public:
  explicit WatchdogFeature(Run& run)
      : run_(run), watchdog_(run.policy.watchdog, !run.policy.agent.empty(), senses()) {
    // In preload mode, its exit can be the first that is heard from a shell that system() started.
    if (needs_exit_codes(run.policy.watchdog) &&
        (run.policy.mode == Mode::kPreload || !kernel_keeps_exit_status())) {
      run.reports_exits = true;
    }
  }

  void started(pid_t /*child*/) override {
    for (const auto& feature : run_.gate.features()) {
      if (auto* tracker = dynamic_cast<CommandTracker*>(feature.get())) tracker_ = tracker;
    }
    tracker_->listen([this](const CommandEnd& end) {
      std::unique_lock lock(mutex_);
      watchdog_.ended(end);
      publish_trips(lock, end.leader, end.command.number);
    });
  }

  std::optional<Refusal> review(Exec& exec) override {
    const auto command = tracker_->find(exec.command);
    const bool is_berm = name_of(exec.real_path) == "berm" && exec.real_path == read_link("/proc/self/exe");
    std::unique_lock lock(mutex_);
    std::optional<Refusal> refusal = watchdog_.review({command.get(), exec.path, exec.argv, is_berm});
    publish_trips(lock, exec.caller.pid, exec.command);
    return refusal;
  }

  std::optional<Refusal> review(Change& change) override {
    const auto command = tracker_->find(change.action.command);
    std::unique_lock lock(mutex_);
    std::optional<Refusal> refusal = watchdog_.review(change.action, change.caller, command.get());
    publish_trips(lock, change.caller.pid, change.action.command);
    return refusal;
  }

  void finished(const Change& change, const Event& event) override {
    if (event.error != 0) return;
    const std::lock_guard lock(mutex_);
    watchdog_.changed(change.action, change.caller.pid, is_git_name(event.program));
  }

  void observe(const Event& event) override {
    const bool passed = event.verdict == Outcome::kApproved || event.verdict == Outcome::kWouldDeny;
    if (!event.rule.starts_with(kWatchdogPrefix) || !(passed || is_refusal(event.verdict))) return;
    const std::lock_guard lock(mutex_);
    watchdog_.answered(event.rule, event.command, passed);
  }

 private:
  Watchdog::Senses senses() {
    return {.now = monotonic_ns,
            .fingerprint = fingerprint_of,
            .runs_git =
                [this](const Caller& caller) { return is_git_name(run_.gate.event_for(caller, "").program); },
            .is_temp =
                [this](std::string_view path) {
                  return name_matches(run_.gate.rules().image, kTempRoot, name_of(path));
                }};
  }

  void publish_trips(std::unique_lock<std::mutex>& lock, pid_t pid, uint64_t command) {
    const Trips trips = watchdog_.take_trips();
    lock.unlock();  // observe() takes it
    for (const Trip& trip : trips) {
      Event event{.pid = pid,
                  .command = command,
                  .action = "watchdog",
                  .path = trip.path,
                  .rule = trip.rule(),
                  .message = trip.seen};
      run_.gate.publish(event);
    }
  }

  Run& run_;
  CommandTracker* tracker_ = nullptr;
  std::mutex mutex_;
  Watchdog watchdog_;
};

const FeatureRegistration kRegistration(FeatureOrder::kWatchdog, [](Run& run) -> std::unique_ptr<Feature> {
  return is_enabled(run.policy.watchdog) ? std::make_unique<WatchdogFeature>(run) : nullptr;
});

}  // namespace
}  // namespace berm
