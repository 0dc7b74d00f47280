#include "launcher/modes/broker/terminals.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool is_master(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == makedev(TTYAUX_MAJOR, 2);
}

// A serial port is left to the policy, unless berm itself is on it.
bool is_terminal(dev_t device) {
  constexpr unsigned kFirstSerialPort = 64;
  return major(device) == UNIX98_PTY_SLAVE_MAJOR || major(device) == VCS_MAJOR ||
         (major(device) == TTY_MAJOR && minor(device) < kFirstSerialPort) ||
         device == makedev(TTYAUX_MAJOR, 1) ||
         (major(device) > MEM_MAJOR && device == process_info(getpid()).value_or(ProcessInfo{}).terminal);
}

bool holds_master(pid_t pid, unsigned number) {
  const std::string line = "\ntty-index:\t" + std::to_string(number) + "\n";
  const std::string directory = proc_path(pid, "fdinfo");
  return std::ranges::any_of(list_directory(directory).value_or(std::vector<DirectoryEntry>()),
                             [&](const DirectoryEntry& entry) {
                               const auto details = read_file(join_path(directory, entry.name));
                               return details && details->find(line) != std::string::npos;
                             });
}

// The supervisor holds the master of the run's first terminal. Should the number pass to another pty after
// this, the file that was pinned can no longer be opened.
bool is_the_runs(dev_t device, pid_t caller) {
  if (major(device) != UNIX98_PTY_SLAVE_MAJOR) return false;
  const auto holds = [device](pid_t pid) { return holds_master(pid, minor(device)); };
  return holds(caller) || holds(getpid()) || std::ranges::any_of(descendants_of(getpid()), holds);
}

}  // namespace

std::optional<Reply> refuse_other_terminal(Services& services, Trap& trap, Act act, const Pinned& file) {
  const dev_t device = file.status.st_rdev;
  if (!services.cage.hides_terminals() || !S_ISCHR(file.status.st_mode) || !is_terminal(device) ||
      is_the_runs(device, trap.pid))
    return std::nullopt;
  return refuse_outright(
      services, trap, act, EACCES,
      file.path + " is a terminal outside this run, where the user answers berm's questions.",
      "Use /dev/tty for the run's own.");
}

Reply serve_terminal_peer(Services& services, Trap& trap) {
  const Fd master = services.cage.hides_terminals() ? trap.copy_descriptor(trap.int_argument(0)) : Fd();
  struct stat status {};
  if (!master || fstat(master.get(), &status) != 0 || !is_master(status)) return Reply::go_on();
  const int flags = trap.int_argument(2);
  const long opened = raw_syscall(SYS_ioctl, master.get(), TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC);
  if (opened < 0) return Reply::result(opened);
  const Fd peer(static_cast<int>(opened));
  return Reply::result(trap.inject(peer.get(), (flags & O_CLOEXEC) != 0));
}

}  // namespace berm
