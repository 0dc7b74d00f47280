#include "launcher/modes/confine/filter.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace berm {

int install_filter(const FilterProgram& program) {
  // Without WAIT_KILLABLE_RECV, a signal would make the caller repeat a change that the broker had made.
  // SPEC_ALLOW keeps kernels that tie speculation barriers to seccomp from slowing the program down.
  constexpr unsigned kWaitKillableRecv = 1U << 5;
  const sock_fprog description{static_cast<uint16_t>(program.size()),
                               const_cast<sock_filter*>(program.data())};
  return static_cast<int>(syscall(
      SYS_seccomp, SECCOMP_SET_MODE_FILTER,
      SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW | kWaitKillableRecv, &description));
}

bool wake_synchronously(int listener) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, uint64_t);
  constexpr unsigned long kSynchronousWakeUp = 1;
  return ioctl(listener, kSetFlags, kSynchronousWakeUp) == 0;
}

}  // namespace berm
