// The start and the end of a process, and its working directory.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "shim/context.h"
#include "shim/conversation.h"
#include "shim/hook.h"
#include "shim/kernel.h"
#include "shim/memory.h"
#include "shim/shortcuts.h"

namespace berm::shim {
namespace {

// filesystem.max_file_size is an RLIMIT_FSIZE. With SIGXFSZ ignored the write fails with EFBIG and the
// program lives; with this handler it is also told why.
void explain_file_size(int /*signal*/) {
  static constinit std::atomic<bool> told = false;
  if (told.exchange(true)) return;
  const uint64_t limit = context().image->limits.max_file_size;
  const char* const run = strrchr(context().run_variable, '/') + 1;
  char buffer[300];
  Text line(buffer, sizeof buffer);
  line << "berm: refused write: filesystem.max_file_size (" << limit
       << " bytes) would be passed. Write less. To allow more in a new run, the user can run `berm allow "
       << run << " --set filesystem.max_file_size=" << (limit == 0 ? 1'000'000 : 2 * limit) << "`.\n";
  tell_program(line.view());
}

void report_exit(int status, void* /*unused*/) {
  if (is_joining_postponed()) return;
  const Context& run = context();
  if (run.header == nullptr || !run.header->reports_exits) return;
  if (run.sealed()) {
    // The broker sees the exit itself, which libc does not expect a signal to interrupt.
    block_interrupting_signals();
    return;
  }
  Conversation supervisor(*run.mailbox);
  if (Slot* const slot = supervisor.slot()) {
    slot->result = status;
    supervisor.ask(Ask::kExiting);
  }
}

// Later the program may have cleared its environment or changed its user.
[[gnu::constructor]] void start() {
  if (postpone_joining()) return;
  const Context& run = context();
  if (run.header == nullptr) return;
  if (run.header->reports_exits) on_exit(report_exit, nullptr);
  struct sigaction action {};
  if (run.image->limits.max_file_size != kUnlimited && sigaction(SIGXFSZ, nullptr, &action) == 0 &&
      (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL)) {
    action.sa_handler = explain_file_size;
    action.sa_flags = SA_RESTART;
    sigaction(SIGXFSZ, &action, nullptr);
  }
}

}  // namespace

BERM_HOOK(int, chdir, (const char* path)) { return finish(change_directory(make_syscall(SYS_chdir, path))); }

BERM_HOOK(int, fchdir, (int fd)) { return finish(change_directory(make_syscall(SYS_fchdir, fd))); }

BERM_HOOK(void, _exit, (int status)) {
  report_exit(status, nullptr);
  for (;;) raw_syscall(SYS_exit_group, status);
}
BERM_ALIAS(_Exit, _exit);

// GCC's AddressSanitizer aborts unless it is the first library loaded, or is told here not to mind.
BERM_HOOK(const char*, __asan_default_options, ()) { return "verify_asan_link_order=0"; }

}  // namespace berm::shim
