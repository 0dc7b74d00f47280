#include <cstdarg>

#include "shim/guard.h"
#include "shim/kernel.h"
#include "shim/program.h"
#include "shim/shortcuts.h"
#include "shim/sockets.h"

namespace berm::shim {
namespace {

template <typename T>
T argument(const Syscall& syscall, int index) {
  return reinterpret_cast<T>(syscall.arguments[index]);
}

long dispatch(const Syscall& syscall) {
  using Words = char* const*;
  switch (syscall.number) {
    case SYS_futex:  // by far the most frequent
      return perform(syscall);
    case SYS_kill:
    case SYS_pidfd_send_signal:
      return send_signal(syscall);
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
      return perform_uninterrupted(syscall);
    case SYS_chdir:
    case SYS_fchdir:
      return change_directory(syscall);
    case SYS_execve:
      return exec_program({AT_FDCWD, argument<const char*>(syscall, 0), argument<Words>(syscall, 1),
                           argument<Words>(syscall, 2)});
    case SYS_execveat:
      return exec_program({static_cast<int>(syscall.arguments[0]), argument<const char*>(syscall, 1),
                           argument<Words>(syscall, 2), argument<Words>(syscall, 3),
                           static_cast<int>(syscall.arguments[4])});
    // Ways to change a file that berm does not follow. Programs fall back as they would on an older kernel.
    case SYS_io_uring_setup:
    case kSysSetxattrat:
    case kSysRemovexattrat:
    case kSysFileSetattr:
      return context().mode == Context::Mode::kOutside ? perform(syscall) : -ENOSYS;
    default:
      long result = 0;
      if (guard_socket_call(syscall, result)) return result;
      // Other calls must not wait for the run to be joined: an allocator may be making them for the shim's
      // sake.
      FileCall call;
      return decode(syscall, call) ? guard(syscall) : perform(syscall);
  }
}

}  // namespace

BERM_HOOK(long, syscall, (long number, ...)) {
  Syscall call{number};
  va_list more;
  va_start(more, number);
  for (long& word : call.arguments) word = va_arg(more, long);
  va_end(more);
  return finish<long>(dispatch(call));
}

}  // namespace berm::shim
