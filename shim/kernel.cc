#include "shim/kernel.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/single_threaded.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"
#include "shim/context.h"

namespace berm::shim {
namespace {

// Whether the kernel would have restarted a call that this signal interrupted.
bool restarts(int signal_number) {
  struct {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
  } action{};
  raw_syscall(SYS_rt_sigaction, signal_number, nullptr, &action, sizeof action.mask);
  return action.handler <= reinterpret_cast<uintptr_t>(SIG_IGN) || (action.flags & SA_RESTART) != 0;
}

}  // namespace

long perform(const Syscall& syscall, Cancel cancel, uint64_t mark) {
  const long* const a = syscall.arguments;
  const bool cancellable = cancel == Cancel::kYes && __libc_single_threaded == 0;
  int type = 0;
  if (cancellable) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const long result =
      raw_syscall6(syscall.number, a[0], a[1], a[2], a[3], a[4], mark != 0 ? to_word(mark) : a[5]);
  if (cancellable) pthread_setcanceltype(type, nullptr);
  return result;
}

long perform_uninterrupted(const Syscall& syscall) {
  long result = -EINTR;
  while (result == -EINTR) result = perform(syscall);
  return result;
}

long send_signal(const Syscall& syscall) {
  long result = -EINTR;
  while (result == -EINTR) result = perform(syscall, Cancel::kNo, kPass);
  return result == -EPERM && context().sealed() ? ask_broker(syscall) : result;
}

long ask_broker(const Syscall& syscall, Cancel cancel) {
  for (;;) {
    const long result = perform(syscall, cancel, kAskBroker);
    const long signal_number = -result - kInterruptedBy;
    const bool interrupted = signal_number > 0 && signal_number < NSIG;
    if (interrupted && !restarts(static_cast<int>(signal_number))) return -EINTR;
    if (!interrupted && result != -EINTR) return result;
  }
}

void block_interrupting_signals() {
  uint64_t mask = 0;
  for (int number = 1; number < NSIG; ++number) {
    if (!restarts(number)) mask |= uint64_t{1} << (number - 1);
  }
  raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, nullptr, sizeof mask);
}

void tell_program(std::string_view text) {
  termios terminal{};
  if (text.empty()) return;
  if (raw_syscall(SYS_ioctl, STDERR_FILENO, TCGETS, &terminal) == 0 && (terminal.c_lflag & ICANON) == 0)
    return;
  while (raw_syscall(SYS_write, STDERR_FILENO, text.data(), text.size()) == -EINTR) {
  }
}

}  // namespace berm::shim
