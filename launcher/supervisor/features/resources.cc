// The `resources` section: memory, CPU share, process count and the two time-outs.

#include "launcher/base/processes/process.h"
#include "launcher/gate/run.h"
#include "launcher/guards/resources/monitor.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr int kTimedOut = 124;

Refusal refusal_of(const Excess& excess) {
  return {.error = excess.resource == Resource::kMemory ? ENOMEM : EAGAIN,
          .rule = key_for(excess.resource),
          .reason = excess.reason,
          .advice = excess.advice};
}

class Resources : public Feature {
 public:
  explicit Resources(Run& run)
      : run_(run),
        monitor_(run.policy.resources, !run.options.observe,
                 {.timed_out = [this](const std::string& reason) { run_.stop(kTimedOut, reason); },
                  .exceeded = [this](const Excess& excess) { report(excess); }}) {}

  void in_child() override { monitor_.enter(); }

  void started(pid_t child) override {
    child_ = child;
    monitor_.start();
  }

  void ended(Ending& /*ending*/) override { monitor_.stop(); }

  std::optional<Refusal> review(Exec& /*exec*/) override {
    const auto excess = monitor_.check_exec();
    return excess ? std::optional(refusal_of(*excess)) : std::nullopt;
  }

  void observe(const Event& /*event*/) override { monitor_.note_activity(); }

 private:
  void report(const Excess& excess) {
    Refusal refusal = refusal_of(excess);
    const bool memory = excess.resource == Resource::kMemory;
    Event event{.pid = child_, .action = memory ? "allocation" : "fork"};
    if (excess.process) {
      event.pid = excess.process->pid;
      event.program = excess.process->name;
    }
    if (excess.process && !run_.options.observe) {
      refusal.reason += memory ? " The largest process, " + escaped(event.program) + ", is killed."
                               : " The newest processes are killed.";
    } else if (memory && !run_.options.observe) {
      refusal.reason += " The kernel has killed a process.";
    }
    const Ruling ruling = run_.gate.refuse(event, refusal);
    // A cgroup does not say whom it refused, and the program may have ended over it.
    write_to_stderr_of(excess.process ? event.pid : getpid(), ruling.line);
  }

  Run& run_;
  pid_t child_ = 0;
  ResourceMonitor monitor_;
};

const FeatureRegistration registration(FeatureOrder::kResources, [](Run& run) -> std::unique_ptr<Feature> {
  const Policy::Resources& limits = run.policy.resources;
  for (const uint64_t limit :
       {limits.memory, limits.cpu_percent, limits.processes, limits.timeout_ns, limits.idle_timeout_ns}) {
    if (limit != kUnlimited) return std::make_unique<Resources>(run);
  }
  return nullptr;
});

}  // namespace
}  // namespace berm
