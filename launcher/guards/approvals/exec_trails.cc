#include "launcher/guards/approvals/exec_trails.h"

#include "launcher/base/processes/process.h"
#include "policy/commands/reading.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

// /bin/git and /usr/bin/git are two tries of a refused command, but one program to approve.
const std::string& file_of(const Exec& exec, const Answer& answer) {
  return answer.outcome == Outcome::kApproved ? exec.real_path : exec.path;
}

}  // namespace

void ExecTrails::start(const Exec& exec, const std::string& rule, const Answer& answer) {
  if (!exec.complete) return;
  const bool approved = answer.outcome == Outcome::kApproved;
  const std::lock_guard lock(mutex_);
  trails_.push_back({exec.caller.pid,
                     exec.spawns && approved ? exec.caller.tid : 0,
                     monotonic_ns() + 30 * kSecond,
                     rule,
                     exec.argv,
                     {file_of(exec, answer)},
                     answer});
}

std::optional<Answer> ExecTrails::follow(const Exec& exec, const std::string& rule) {
  const std::lock_guard lock(mutex_);
  std::erase_if(trails_, [](const Trail& trail) { return monotonic_ns() > trail.until; });
  for (auto trail = trails_.rbegin(); trail != trails_.rend(); ++trail) {
    if (trail->rule != rule || !exec.complete || !continues_command(exec.argv, trail->argv)) continue;
    const bool is_on_trail = exec.caller.pid == trail->pid ? trail->spawning_thread == 0
                                                           : trail->answer.outcome == Outcome::kApproved &&
                                                                 is_descendant(exec.caller.pid, trail->pid);
    if (!is_on_trail) continue;
    if (trail->files.insert(file_of(exec, trail->answer)).second) return trail->answer;
    trail->until = 0;
    break;
  }
  return std::nullopt;
}

void ExecTrails::spawned(const Caller& caller, pid_t child) {
  const std::lock_guard lock(mutex_);
  for (Trail& trail : trails_) {
    if (trail.spawning_thread != caller.tid) continue;
    trail.pid = child;
    trail.spawning_thread = 0;
  }
}

}  // namespace berm
