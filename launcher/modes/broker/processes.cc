// Calls that reach another process. Their target lies in a register, where it cannot change after the check.

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <functional>

#include "launcher/base/processes/process.h"
#include "launcher/gate/signals.h"
#include "launcher/modes/broker/identity.h"
#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"
#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

Reply allow_inside(Trap& trap, pid_t target) {
  if (target == 0 || target == trap.pid || is_in_run(target)) return Reply::go_on();
  return Reply::error(target > 0 && !process_info(target) ? ESRCH : EPERM);
}

// Has `send` signal a process outside the run, or its group, if a person says so.
Reply signal_outside(Services& services, Trap& trap, const OutsideSignal& wanted,
                     const std::function<long()>& send) {
  // The shim asks again, and is then ready to wait. The broker's rights must not stand in for lesser ones.
  if (trap.argument(5) == kPass || AsCaller(trap).differs()) return Reply::error(EPERM);
  if (wanted.number < 0 || wanted.number >= NSIG) return Reply::error(EINVAL);
  if (kill(wanted.target.pid, 0) != 0) return Reply::error(errno);
  if (const Ruling ruling = review_signal(services.gate, trap, wanted); ruling.error != 0)
    return trap.refuse(ruling);
  // The id may have passed to another process while the person thought.
  const auto now = process_info(wanted.target.pid);
  if (!now || now->start_time != wanted.target.start_time || !trap.is_waiting()) return Reply::error(ESRCH);
  return Reply::result(send());
}

Reply signal_process(Services& services, Trap& trap, pid_t target, int signal_number) {
  if (target == trap.pid || is_in_run(target)) return Reply::go_on();
  // A thread's id, which kill takes for its process's, opens no pidfd.
  const Fd process = open_pidfd(target);
  const auto info = process_info(target);
  if (!process || !info) return Reply::error(info ? EPERM : ESRCH);
  return signal_outside(services, trap, {*info, signal_number}, [&] {
    return raw_syscall(SYS_pidfd_send_signal, process.get(), signal_number, nullptr, 0);
  });
}

// The program shares berm's process group, and perhaps a pipeline's. Only the members inside are signalled.
// A group that lies wholly outside goes by its leader.
Reply signal_group(Services& services, Trap& trap, pid_t target, int signal_number) {
  const pid_t group = target == 0 ? getpgid(trap.pid) : -std::max(target, -INT32_MAX);
  std::vector<pid_t> members = descendants_of(getpid());
  std::erase_if(members, [&](pid_t pid) { return target == -1 ? pid == trap.pid : getpgid(pid) != group; });
  if (!services.cage.traps_signals() && (target == -1 || !members.empty())) return Reply::go_on();
  long result = target == -1 || kill(-group, 0) != 0 ? -ESRCH : -EPERM;
  if (const auto leader = process_info(group);
      leader && members.empty() && result == -EPERM && !is_in_run(group)) {
    return signal_outside(services, trap, {*leader, signal_number, true},
                          [&] { return raw_syscall(SYS_kill, -group, signal_number); });
  }
  for (const pid_t pid : members) {
    const long sent = raw_syscall(SYS_kill, pid, signal_number);
    if (result != 0) result = sent;
  }
  return Reply::result(result);
}

// Of a pidfd, or of a directory of /proc as killall uses. Nothing if it is neither; -1 if the process is
// gone.
std::optional<pid_t> process_behind(const Fd& descriptor) {
  constexpr std::string_view kLabel = "\nPid:";
  const std::string number = std::to_string(descriptor.get());
  const std::string details = read_file("/proc/self/fdinfo/" + number).value_or("");
  if (const size_t at = details.find(kLabel); at != std::string::npos)
    return static_cast<pid_t>(strtol(details.c_str() + at + kLabel.size(), nullptr, 10));
  const std::string path = read_link("/proc/self/fd/" + number).value_or("");
  if (!path.starts_with("/proc/") || parent_of(path) != "/proc") return std::nullopt;
  return static_cast<pid_t>(strtol(std::string(name_of(path)).c_str(), nullptr, 10));
}

// A descriptor can be swapped after the check, so the broker sends the signal through its own copy.
Reply signal_through_descriptor(Services& services, Trap& trap) {
  const Fd process = trap.copy_descriptor(trap.int_argument(0));
  const int error = process ? EBADF : errno;
  const std::optional<pid_t> pid = process ? process_behind(process) : std::nullopt;
  const auto info = pid && *pid > 0 ? process_info(*pid) : std::nullopt;
  const bool is_outside = info && !is_in_run(info->pid);
  if (!is_outside && !services.cage.traps_signals()) return Reply::go_on();
  if (!info) return Reply::error(pid ? ESRCH : error);
  if (trap.int_argument(3) != 0) return Reply::error(is_outside ? EPERM : EINVAL);
  const int signal_number = trap.int_argument(1);
  const auto send = [&] {
    return raw_syscall(SYS_pidfd_send_signal, process.get(), signal_number, nullptr, 0);
  };
  return is_outside ? signal_outside(services, trap, {*info, signal_number}, send) : Reply::result(send());
}

}  // namespace

Reply serve_signal(Services& services, Trap& trap) {
  const long number = trap.syscall().number;
  if (number == SYS_pidfd_send_signal) return signal_through_descriptor(services, trap);
  const pid_t target = trap.int_argument(number == SYS_fcntl ? 2 : 0);
  if (number != SYS_kill) return allow_inside(trap, target);
  return (target <= 0 ? signal_group : signal_process)(services, trap, target, trap.int_argument(1));
}

Reply serve_other_process(Services& /*services*/, Trap& trap) {
  if (trap.syscall().number != SYS_setpriority) return allow_inside(trap, trap.int_argument(0));
  return trap.int_argument(0) == PRIO_PROCESS ? allow_inside(trap, trap.int_argument(1))
                                              : Reply::error(EPERM);
}

}  // namespace berm
