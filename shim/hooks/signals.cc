// Before Linux 6.12 the broker checks each signal. One that arrives for the sender meanwhile would make these
// calls fail with EINTR, which they otherwise never do.

#include <csignal>

#include "shim/hook.h"
#include "shim/kernel.h"

namespace berm::shim {

BERM_HOOK(int, kill, (pid_t pid, int number)) {
  return finish(send_signal(make_syscall(SYS_kill, pid, number)));
}

BERM_HOOK(int, killpg, (pid_t group, int number)) {
  return finish(group < 0 ? -EINVAL : send_signal(make_syscall(SYS_kill, -group, number)));
}

BERM_HOOK(int, tgkill, (pid_t pid, pid_t tid, int number)) {
  return finish(perform_uninterrupted(make_syscall(SYS_tgkill, pid, tid, number)));
}

BERM_HOOK(int, raise, (int number)) {
  if (number > SIGSYS && number < SIGRTMIN) return finish(-EINVAL);  // libc's own
  return finish(perform_uninterrupted(
      make_syscall(SYS_tgkill, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), number)));
}

}  // namespace berm::shim
