#include "launcher/supervisor/terminal/real_terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <new>

#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm::terminal {
namespace {

// Also through /dev/tty. 0 for what is no terminal.
dev_t device_of(int fd) {
  unsigned device = 0;
  return isatty(fd) != 0 && ioctl(fd, TIOCGDEV, &device) == 0 ? device : 0;
}

bool is_pipe(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

int first_terminal() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (isatty(stream) != 0) return stream;
  }
  return -1;
}

// It is opened anew, since O_NONBLOCK on an inherited descriptor would reach the shell. After `su`, only
// /dev/tty may be opened.
Fd reopen(int stream) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
  Fd terminal(open("/dev/tty", kFlags));
  if (device_of(terminal.get()) != device_of(stream))
    terminal.reset(open(descriptor_path(stream).c_str(), kFlags));
  if (!terminal) throw_errno("cannot open the terminal");
  return terminal;
}

}  // namespace

bool RealTerminal::is_there() { return first_terminal() >= 0; }

RealTerminal::RealTerminal() : fd_(reopen(first_terminal())), device_(device_of(fd_.get())) {
  void* const memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("cannot take the terminal");
  shared_ = new (memory) Shared{};
}

RealTerminal::~RealTerminal() {
  give_back();
  munmap(shared_, sizeof(Shared));
}

bool RealTerminal::is_same_as(int other) const { return device_of(other) == device_; }

// One that is not berm's controlling terminal has no foreground to be out of.
bool RealTerminal::is_in_foreground() const {
  const pid_t group = tcgetpgrp(fd());
  return group < 0 || group == getpgrp();
}

bool RealTerminal::is_raw() const {
  termios now{};
  const termios& raw = shared_->raw;
  return tcgetattr(fd(), &now) == 0 && now.c_iflag == raw.c_iflag && now.c_oflag == raw.c_oflag &&
         now.c_lflag == raw.c_lflag;
}

void RealTerminal::take() {
  if (!is_taken() && tcgetattr(fd(), &shared_->original) != 0) return;
  shared_->raw = shared_->original;
  cfmakeraw(&shared_->raw);
  // The next program of a pipeline writes here too, and its newlines must still return the carriage.
  if (is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO)) shared_->raw.c_oflag = shared_->original.c_oflag;
  shared_->taken = true;
  tcsetattr(fd(), TCSANOW, &shared_->raw);
}

// Settings that are no longer berm's are those of a shell that has taken the terminal back.
void RealTerminal::give_back() {
  if (is_taken() && is_raw()) tcsetattr(fd(), TCSANOW, &shared_->original);
  shared_->taken = false;
}

void RealTerminal::set_farewell(std::string_view bytes) {
  shared_->farewell_size = 0;
  shared_->farewell_size = bytes.copy(shared_->farewell, sizeof shared_->farewell);
}

void RealTerminal::rescue() const {
  if (!is_taken()) return;
  if (is_raw()) tcsetattr(fd(), TCSANOW, &shared_->original);
  fcntl(fd(), F_SETFL, 0);
  write_all(fd(), {shared_->farewell, shared_->farewell_size});
}

}  // namespace berm::terminal
