#include "launcher/cli/brief/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "launcher/base/processes/helper.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

void open_log(Capture& capture) {
  constexpr std::string_view kSuffix = ".log";
  const std::string temporary = environment_value("TMPDIR");
  const std::string directory = real_path(temporary.empty() ? "/tmp" : temporary);
  capture.log_path = join_path(directory, "berm-brief-XXXXXX").append(kSuffix);
  capture.log.reset(mkostemps(capture.log_path.data(), kSuffix.size(), O_CLOEXEC));
  if (!capture.log) throw_errno("cannot make a log in " + escaped(directory) + " (set TMPDIR)");
}

[[noreturn]] void become(const std::vector<std::string>& command, int output, const sigset_t& mask) {
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  const int error = errno;
  write_all(STDERR_FILENO, "cannot run " + command[0] + ": " + error_text(error) + "\n");
  _exit(error == ENOENT ? 127 : 126);
}

// Moves what one read gives into the log, and returns how much that was. A full disk must not stall the
// command, so the output is then dropped.
size_t copy_some(int output, Capture& capture) {
  char bytes[1 << 16];
  const ssize_t count = read(output, bytes, sizeof bytes);
  if (count <= 0) return 0;
  if (capture.log_error == 0 && !write_all(capture.log.get(), {bytes, static_cast<size_t>(count)})) {
    capture.log_error = errno;
  }
  return count;
}

// A server that the command started would die of SIGPIPE if nobody read its output.
void keep_copying_in_background(int output, Capture& capture, const sigset_t& mask) {
  pollfd writers{.fd = output};
  if (poll(&writers, 1, 0) > 0 || fork() != 0) return;
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != output && stream != capture.log.get()) close(stream);
  }
  while (copy_some(output, capture) > 0) {
  }
  _exit(0);
}

}  // namespace

Capture capture(const std::vector<std::string>& command) {
  Capture capture;
  open_log(capture);
  // A pipe, since a script that writes to /dev/stderr would reopen a file and empty it.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Fd output(ends[0]);
  Fd input(ends[1]);

  sigset_t handled;
  sigset_t before;
  sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&handled, number);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &handled, &before);
  const Fd signals(signalfd(-1, &handled, SFD_CLOEXEC));
  const pid_t child = signals ? fork() : -1;
  if (child < 0) throw_errno("cannot start " + escaped(command[0]));
  if (child == 0) become(command, input.get(), before);
  input.reset();

  int status = 0;
  pollfd waits[] = {{.fd = output.get(), .events = POLLIN}, {.fd = signals.get(), .events = POLLIN}};
  for (bool running = true; running;) {
    if (poll(waits, 2, -1) <= 0) continue;
    if (waits[0].revents != 0 && copy_some(output.get(), capture) == 0) waits[0].fd = -1;
    signalfd_siginfo received{};
    if (waits[1].revents == 0 || read(signals.get(), &received, sizeof received) <= 0) continue;
    if (received.ssi_signo == SIGCHLD) {
      running = waitpid(child, &status, WNOHANG) == 0;
    } else if (received.ssi_code != SI_KERNEL) {  // the terminal has already told the whole group
      kill(child, static_cast<int>(received.ssi_signo));
    }
  }
  int unread = 0;
  ioctl(output.get(), FIONREAD, &unread);
  for (size_t copied = 1; unread > 0 && copied > 0; unread -= static_cast<int>(copied)) {
    copied = copy_some(output.get(), capture);
  }
  keep_copying_in_background(output.get(), capture, before);
  capture.exit_code = exit_code_of(status);
  capture.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return capture;
}

}  // namespace berm
