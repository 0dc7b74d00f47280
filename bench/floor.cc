// berm-floor HOW LIBRARY CMD...: runs CMD with the mechanisms that a mode stands on and none of berm's work,
// so no policy, journal or audit. It protects nothing, and shows how fast any tool of this design could be.
//
//   preload   LIBRARY is preloaded
//   sealed    also Landlock, and a filter that traps each exec and each change of a file's times, which
//             are answered CONTINUE
//   watched   also traps each create, rename, link and unlink, and answers CONTINUE
//   brokered  traps each create and unlink instead, and performs it as written

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "launcher/modes/confine/filter.h"
#include "launcher/modes/confine/landlock.h"
#include "policy/engine/file_call.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Returns the listener.
int confine_this_thread(std::string_view how) {
  Ruleset ruleset(landlock_abi());
  const auto grant = [&](const std::string& path, Ruleset::Access access) {
    ruleset.grant(Fd(open(path.c_str(), O_PATH | O_CLOEXEC)).get(), true, access);
  };
  grant("/", Ruleset::Access::kRead);
  for (const std::string& path : {std::string("."), std::string("/dev"), environment_value("TMPDIR"),
                                  environment_value("HOME") + "/.npm"})
    grant(path, Ruleset::Access::kReadAndWrite);

  // A rule on an argument keeps the kernel from caching the answer for openat, as berm's do.
  const Condition trapped_open =
      how != "sealed" ? Condition{2, O_CREAT, O_CREAT} : Condition{5, UINT64_MAX, kAskBroker};
  std::vector<SyscallRule> rules = {{SYS_execve, Handling::kExec},
                                    {SYS_utimensat, Handling::kFile},
                                    {SYS_openat, Handling::kFile, {trapped_open}}};
  for (const FileSyscall& row : file_syscalls()) {
    const bool names =
        row.verb == Verb::kRename || row.verb == Verb::kLink || row.verb == Verb::kMakeDirectory;
    if ((how != "sealed" && row.verb == Verb::kUnlink) || (how == "watched" && names))
      rules.push_back({row.number, Handling::kFile});
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !ruleset.enforce()) throw_errno("Landlock");
  const int listener = install_filter(compile_filter(rules));
  if (listener < 0) throw_errno("seccomp");
  wake_synchronously(listener);
  return listener;
}

long perform(int listener, const seccomp_notif& call) {
  const auto* const argument = call.data.args;
  const bool takes_directory = call.data.nr == SYS_openat || call.data.nr == SYS_unlinkat;
  char path[256] = {};
  const iovec local{path, sizeof path - 1};
  const iovec remote{reinterpret_cast<void*>(argument[takes_directory ? 1 : 0]), sizeof path - 1};
  process_vm_readv(static_cast<pid_t>(call.pid), &local, 1, &remote, 1, 0);
  if (call.data.nr != SYS_openat) return raw_syscall(SYS_unlinkat, AT_FDCWD, path, 0);
  const Fd opened(open(path, static_cast<int>(argument[2]), static_cast<mode_t>(argument[3])));
  const seccomp_notif_addfd request{.id = call.id, .srcfd = static_cast<uint32_t>(opened.get())};
  return raw_syscall(SYS_ioctl, listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

[[noreturn]] void serve(int listener, bool performs) {
  for (;;) {
    seccomp_notif call{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    seccomp_notif_resp response{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (performs && call.data.nr != SYS_execve && call.data.nr != SYS_utimensat) {
      const long result = perform(listener, call);
      response = {.id = call.id, .val = result, .error = result < 0 ? static_cast<int>(result) : 0};
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

int run(std::string_view how, const char* library, char** command) {
  setenv("LD_PRELOAD", library, 1);
  std::promise<int> listener;
  if (how != "preload") {
    // Made first, so that it stays unconfined.
    std::thread([made = listener.get_future(), how]() mutable {
      serve(made.get(), how == "brokered");
    }).detach();
    listener.set_value(confine_this_thread(how));
  }
  const pid_t child = fork();
  if (child == 0) _exit(execvp(command[0], command));
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw berm::Error("usage: berm-floor preload|sealed|watched|brokered LIBRARY CMD...");
    _exit(berm::run(argv[1], argv[2], argv + 3));
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-floor: %s\n", failure.what());
    _exit(1);
  }
}
