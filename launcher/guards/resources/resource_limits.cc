#include "launcher/guards/resources/resource_limits.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/base/processes/exit_codes.h"
#include "launcher/base/processes/process.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Refusal refusal_of(const Excess& excess) {
  return {.error = excess.resource == Resource::kMemory ? ENOMEM : EAGAIN,
          .rule = rule_for(excess.resource),
          .reason = excess.reason,
          .advice = excess.advice};
}

}  // namespace

bool ResourceLimits::are_set(const Policy::Resources& limits) {
  return std::min({limits.memory, limits.cpu_percent, limits.processes, limits.timeout_ns,
                   limits.idle_timeout_ns}) != kUnlimited;
}

ResourceLimits::ResourceLimits(Gate& gate, const StopRun& stop)
    : gate_(gate),
      monitor_(gate.rules().policy.resources, !gate.observes(),
               {.timed_out = [stop](const std::string& reason) { stop(kExitTimeout, reason); },
                .exceeded = [this](const Excess& excess) { report(excess); }}) {}

void ResourceLimits::start(pid_t child) {
  child_ = child;
  monitor_.start();
}

std::optional<Refusal> ResourceLimits::review(Exec& /*exec*/) {
  const auto excess = monitor_.check_exec();
  return excess ? std::optional(refusal_of(*excess)) : std::nullopt;
}

void ResourceLimits::report(const Excess& excess) {
  Refusal refusal = refusal_of(excess);
  const bool memory = excess.resource == Resource::kMemory;
  ProcessCaller caller(excess.process ? excess.process->pid : child_);
  Event event = gate_.event_for(caller, memory ? Act::kAllocation : Act::kFork);
  event.program = excess.process ? excess.process->name : "";
  if (excess.process && !gate_.observes()) {
    refusal.reason += memory ? " The largest process, " + escaped(event.program) + ", is killed."
                             : " The newest processes are killed.";
  } else if (memory && !gate_.observes()) {
    refusal.reason += " The kernel has killed a process.";
  }
  const Ruling ruling = gate_.refuse(event, refusal);
  // A cgroup does not say whom it refused, and the program may have ended over it.
  write_to_stderr_of(excess.process ? event.pid : getpid(), ruling.line);
}

}  // namespace berm
