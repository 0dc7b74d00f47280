#include "launcher/supervisor/terminal/session.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "launcher/base/processes/helper.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm::terminal {
namespace {

void close_all_but(int one, int other) {
  const auto [low, high] = std::minmax(one, other);
  if (low > 0) close_range(0, low - 1, 0);
  if (high > low + 1) close_range(low + 1, high - 1, 0);
  close_range(high + 1, ~0U, 0);
}

[[noreturn]] void be_anchor(pid_t keeper) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_range(0, ~0U, 0);
  while (getppid() == keeper) pause();
  _exit(0);
}

}  // namespace

void copy_size(int from, int to) {
  winsize size{};
  if (ioctl(from, TIOCGWINSZ, &size) == 0) ioctl(to, TIOCSWINSZ, &size);
}

void leave_controlling_terminal() {
  const Fd terminal(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (terminal && ioctl(terminal.get(), TIOCNOTTY) != 0) throw_errno("cannot leave the terminal");
}

PtySession::PtySession(const RealTerminal& real)
    : real_(real), master_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  if (master_ && unlockpt(master_.get()) == 0)
    slave_.reset(ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!slave_) throw_errno("cannot make a terminal for the program");
  copy_size(real.fd(), master_.get());
  // Seen from the background, the settings are those of the shell's line editor.
  termios settings{};
  if (real.is_in_foreground() && tcgetattr(real.fd(), &settings) == 0) tcsetattr(slave(), TCSANOW, &settings);
}

std::string PtySession::path() const { return real_path(descriptor_path(slave())); }

void PtySession::replace_real_terminal() const {
  for (const DirectoryEntry& entry :
       list_directory("/proc/self/fd/").value_or(std::vector<DirectoryEntry>())) {
    const int fd = std::stoi(entry.name);
    if (fcntl(fd, F_GETFD) == 0 && real_.is_same_as(fd)) dup2(slave(), fd);
  }
}

// Returns only in the program's process, which must lead its group: a shell would otherwise make a new one,
// and leave the anchor behind.
void PtySession::lead(int channel) {
  int ready[2];
  if (setsid() < 0 || ioctl(slave(), TIOCSCTTY, 0) != 0 || pipe2(ready, O_CLOEXEC) != 0) _exit(1);
  const auto program = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
  if (program == 0) {
    setpgid(0, 0);
    tcsetpgrp(slave(), getpid());
    close(ready[0]);
    close(ready[1]);
    return;
  }
  close(ready[1]);
  char byte = 0;
  if (program < 0 || read(ready[0], &byte, 1) != 0) _exit(1);
  prctl(PR_SET_NAME, "terminal-keeper");  // not a name that `pkill berm` finds
  close_all_but(channel, real_.fd());
  const pid_t keeper = getpid();
  const pid_t anchor = _Fork();
  if (anchor == 0) be_anchor(keeper);
  if (anchor > 0) setpgid(anchor, program);
  send(channel, &program, sizeof program, MSG_NOSIGNAL);
  const bool dismissed = read(channel, &byte, 1) == 1;
  if (!dismissed) real_.rescue();
  // A leader's exit hangs up its foreground. What is left there is the supervisor's to name and end.
  if (dismissed) tcsetpgrp(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC), keeper);
  if (anchor > 0 && kill(anchor, SIGKILL) == 0) waitpid(anchor, nullptr, 0);
  _exit(0);
}

pid_t PtySession::fork() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  channel_.reset(ends[0]);
  Fd theirs(ends[1]);
  keeper_ = ::fork();
  if (keeper_ < 0) return -1;
  if (keeper_ == 0) {
    channel_.reset();
    master_.reset();
    lead(theirs.get());
    replace_real_terminal();
    return 0;
  }
  remember_helper(keeper_);
  theirs.reset();
  pid_t program = 0;
  if (read(channel_.get(), &program, sizeof program) == sizeof program) return program;
  errno = EAGAIN;
  return -1;
}

void PtySession::dismiss_keeper() {
  if (keeper_ <= 0) return;
  const char dismissal = 0;
  // If it has died, it has been reaped, and its pid may be another's.
  if (send(channel_.get(), &dismissal, 1, MSG_NOSIGNAL) == 1) {
    waitpid(keeper_, nullptr, 0);
    forget_helper(keeper_);
  }
  keeper_ = 0;
}

}  // namespace berm::terminal
