// berm-floor HOW LIBRARY CMD...: runs CMD with the mechanisms that a mode stands on and none of berm's work,
// so no policy, journal or audit. It protects nothing, and shows how fast any tool of this design could be.
//
//   preload   LIBRARY is preloaded
//   sealed    also Landlock, and a filter that traps each exec and each change of a file's times, which
//             are answered CONTINUE
//   brokered  also traps each create, mkdir, rename, link and unlink, and performs it as written, since
//             CONTINUE would break sealed mode's invariant

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "launcher/base/processes/process.h"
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
      how == "brokered" ? Condition{2, O_CREAT, O_CREAT} : Condition{5, UINT64_MAX, kAskBroker};
  std::vector<SyscallRule> rules = {{SYS_execve, Handling::kExec},
                                    {SYS_utimensat, Handling::kFile},
                                    {SYS_openat, Handling::kFile, {trapped_open}}};
  for (const FileSyscall& row : file_syscalls()) {
    const bool names = row.verb == Verb::kUnlink || row.verb == Verb::kRename || row.verb == Verb::kLink ||
                       row.verb == Verb::kMakeDirectory;
    if (how == "brokered" && names) rules.push_back({row.number, Handling::kFile});
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !ruleset.enforce()) throw_errno("Landlock");
  const int listener = install_filter(compile_filter(rules));
  if (listener < 0) throw_errno("seccomp");
  wake_synchronously(listener);
  return listener;
}

// A path that leads where the caller's does.
std::string path_from(pid_t caller, const PathArgument& argument) {
  char path[256] = {};
  const iovec local{path, sizeof path - 1};
  const iovec remote{reinterpret_cast<void*>(argument.address), sizeof path - 1};
  process_vm_readv(caller, &local, 1, &remote, 1, 0);
  if (path[0] == '/') return path;
  const std::string base =
      argument.directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(argument.directory);
  return proc_path(caller, base + "/" + path);
}

long perform(int listener, const seccomp_notif& trapped) {
  Syscall syscall{trapped.data.nr};
  std::copy_n(trapped.data.args, std::size(trapped.data.args), syscall.arguments);
  FileCall call;
  decode(syscall, call);
  const auto caller = static_cast<pid_t>(trapped.pid);
  const std::string path = path_from(caller, call.first);
  if (call.has_second()) {
    return raw_syscall(call.verb == Verb::kLink ? SYS_linkat : SYS_renameat2, AT_FDCWD, path.c_str(),
                       AT_FDCWD, path_from(caller, call.second).c_str(), call.flags);
  }
  if (call.verb == Verb::kUnlink) return raw_syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), call.flags);
  if (call.verb == Verb::kMakeDirectory) return raw_syscall(SYS_mkdirat, AT_FDCWD, path.c_str(), call.mode);
  const Fd opened(open(path.c_str(), call.flags | O_CLOEXEC, call.mode));
  if (!opened) return -errno;
  const seccomp_notif_addfd request{.id = trapped.id,
                                    .srcfd = static_cast<uint32_t>(opened.get()),
                                    .newfd_flags = static_cast<uint32_t>(call.flags & O_CLOEXEC)};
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
    if (argc < 4) throw berm::Error("usage: berm-floor preload|sealed|brokered LIBRARY CMD...");
    _exit(berm::run(argv[1], argv[2], argv + 3));
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-floor: %s\n", failure.what());
    _exit(1);
  }
}
