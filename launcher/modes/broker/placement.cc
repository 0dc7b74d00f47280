#include "launcher/modes/broker/placement.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "launcher/modes/confine/filter.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"

namespace berm {
namespace {

// Empty if they cannot be read.
cpu_set_t processors_of(pid_t tid) {
  cpu_set_t allowed{};
  sched_getaffinity(tid, sizeof allowed, &allowed);
  return allowed;
}

bool runs_anywhere() {
  static const long online = sysconf(_SC_NPROCESSORS_ONLN);
  const cpu_set_t allowed = processors_of(0);
  return online > 1 && CPU_COUNT(&allowed) == online;
}

}  // namespace

// The second number in /proc/uptime is the time that all processors have been idle.
bool IdleProcessor::is_there() {
  const uint64_t now = monotonic_ns();
  if (now - looked_ns_ < 100 * kMillisecond) return was_there_;
  const std::string uptime = read_file("/proc/uptime").value_or("");
  const double idle = strtod(uptime.c_str() + (uptime.find(' ') + 1), nullptr);
  const double passed = static_cast<double>(now - std::exchange(looked_ns_, now)) / kSecond;
  was_there_ = idle - std::exchange(idle_seconds_, idle) >= passed / 2 && runs_anywhere();
  return was_there_;
}

void Placement::note_call(long number, bool has_idle) {
  constexpr int kMany = 32;  // more than the loader's opens, where those are trapped
  if (!can_share_) return;
  const bool is_exec = number == SYS_execve || number == SYS_execveat;
  calls_since_exec_ = is_exec ? 0 : std::min(calls_since_exec_ + 1, kMany);
  const bool shares = !has_idle || calls_since_exec_ == kMany;
  if (std::exchange(shares_, shares) != shares) can_share_ = wake_synchronously(listener_, shares);
  has_seen_affinity_ |= number == SYS_sched_setaffinity;
  wants_tether_ = can_share_ && shares && has_idle && !has_seen_affinity_;
}

Tether::Tether(pid_t caller) : caller_(caller), allowed_(processors_of(0)) {
  const cpu_set_t theirs = processors_of(caller_);
  if (CPU_COUNT(&allowed_) < 2 || !CPU_EQUAL(&theirs, &allowed_)) return;
  CPU_SET(sched_getcpu(), &here_);
  holds_ = sched_setaffinity(caller_, sizeof here_, &here_) == 0;
  if (holds_) sched_setaffinity(0, sizeof here_, &here_);
}

Tether::~Tether() {
  if (!holds_) return;
  sched_setaffinity(0, sizeof allowed_, &allowed_);
  // Someone outside the run may have chosen for the caller meanwhile.
  const cpu_set_t now = processors_of(caller_);
  if (CPU_EQUAL(&now, &here_)) sched_setaffinity(caller_, sizeof allowed_, &allowed_);
}

}  // namespace berm
