// Calls that reach another process. Their target lies in a register, where it cannot change after the check.

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "launcher/base/processes/process.h"
#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"

namespace berm {
namespace {

Reply allow_inside(Trap& trap, pid_t target) {
  if (target == 0 || target == trap.pid || is_in_run(target)) return Reply::go_on();
  return Reply::error(target > 0 && !process_info(target) ? ESRCH : EPERM);
}

// The program shares berm's process group, and perhaps a pipeline's. Only the members inside are signalled.
Reply signal_group(Trap& trap, pid_t target, int signal_number) {
  const pid_t group = target == 0 ? getpgid(trap.pid) : -target;
  long result = target == -1 || kill(-group, 0) != 0 ? -ESRCH : -EPERM;
  for (const pid_t pid : descendants_of(getpid())) {
    if (target == -1 ? pid == trap.pid : getpgid(pid) != group) continue;
    const long sent = raw_syscall(SYS_kill, pid, signal_number);
    if (result != 0) result = sent;
  }
  return Reply::result(result);
}

// A descriptor can be swapped after the check, so the broker sends the signal through its own copy.
Reply signal_through_descriptor(Trap& trap) {
  const Fd process = trap.copy_descriptor(trap.int_argument(0));
  if (!process) return Reply::error(errno);
  constexpr std::string_view kLabel = "\nPid:";
  const std::string details = read_file("/proc/self/fdinfo/" + std::to_string(process.get())).value_or("");
  const size_t at = details.find(kLabel);
  if (at == std::string::npos) return Reply::error(EBADF);
  const auto pid = static_cast<pid_t>(strtol(details.c_str() + at + kLabel.size(), nullptr, 10));
  if (pid <= 0) return Reply::error(ESRCH);
  if (!is_in_run(pid)) return Reply::error(EPERM);
  if (trap.int_argument(3) != 0) return Reply::error(EINVAL);
  return Reply::result(raw_syscall(SYS_pidfd_send_signal, process.get(), trap.int_argument(1), nullptr, 0));
}

}  // namespace

Reply serve_signal(Services& /*services*/, Trap& trap) {
  const long number = trap.syscall().number;
  if (number == SYS_pidfd_send_signal) return signal_through_descriptor(trap);
  const pid_t target = trap.int_argument(number == SYS_fcntl ? 2 : 0);
  return number == SYS_kill && target <= 0 ? signal_group(trap, target, trap.int_argument(1))
                                           : allow_inside(trap, target);
}

Reply serve_other_process(Services& /*services*/, Trap& trap) {
  if (trap.syscall().number != SYS_setpriority) return allow_inside(trap, trap.int_argument(0));
  return trap.int_argument(0) == PRIO_PROCESS ? allow_inside(trap, trap.int_argument(1))
                                              : Reply::error(EPERM);
}

}  // namespace berm
