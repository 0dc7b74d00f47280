#include "launcher/cli/watch/terminal.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {

Terminal::Terminal(bool colour) : colour_(colour) {
  if (isatty(STDOUT_FILENO) == 0 || tcgetattr(STDIN_FILENO, &original_) != 0) {
    throw Error("`berm watch` needs a terminal; in a script, use `berm approvals` and `berm log --follow`");
  }
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) sigaddset(&handled, number);
  signals_.reset(signalfd(-1, &handled, SFD_CLOEXEC));
  if (!signals_) throw_errno("cannot watch for signals");
  sigprocmask(SIG_BLOCK, &handled, &original_mask_);
  enter();
}

Terminal::~Terminal() {
  leave();
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Terminal::enter() {
  termios keys = original_;
  keys.c_lflag &= ~(ICANON | ECHO);
  keys.c_cc[VMIN] = 1;
  keys.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &keys);
  write_all(STDOUT_FILENO, "\x1b[?1049h\x1b[?25l\x1b[?7l");  // the other screen, no cursor, no wrapping
  drawn_.clear();
}

void Terminal::leave() const {
  write_all(STDOUT_FILENO, "\x1b[?7h\x1b[?25h\x1b[?1049l");
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &original_);
}

void Terminal::draw(const std::vector<Line>& lines) {
  std::string frame = frame_of(lines, colour_);
  if (frame != drawn_) write_all(STDOUT_FILENO, frame);
  drawn_ = std::move(frame);
}

void Terminal::ring() const { write_all(STDOUT_FILENO, "\a"); }

std::optional<std::string> Terminal::read(int milliseconds) {
  pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals_.get(), POLLIN, 0}};
  if (poll(watched, 2, milliseconds) <= 0) return "";
  if (watched[1].revents != 0) {
    signalfd_siginfo signal{};
    if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
    if (signal.ssi_signo != SIGWINCH && signal.ssi_signo != SIGTSTP) return std::nullopt;
    if (signal.ssi_signo == SIGTSTP) {
      leave();
      raise(SIGSTOP);
      enter();
    }
    drawn_.clear();
    return "";
  }
  char typed[4096];
  const ssize_t count = ::read(STDIN_FILENO, typed, sizeof typed);
  return count > 0 ? std::optional(std::string(typed, count)) : std::nullopt;
}

}  // namespace berm
