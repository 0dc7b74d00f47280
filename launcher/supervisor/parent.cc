#include "launcher/supervisor/parent.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/process.h"
#include "launcher/supervisor/terminal/relay.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::vector<ProcessInfo> running_descendants() {
  std::vector<ProcessInfo> running;
  if (has_only_helpers()) return running;
  for (const pid_t pid : descendants_of(getpid())) {
    auto info = process_info(pid);
    // A process whose first thread has exited looks like a zombie while its others run.
    if (info && (info->state != 'Z' || info->threads > 1)) running.push_back(std::move(*info));
  }
  return running;
}

}  // namespace

Parent::Parent(bool paused_by_berm) : paused_by_berm_(paused_by_berm) {
  sigset_t taken;
  sigfillset(&taken);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP}) sigdelset(&taken, fault);
  sigprocmask(SIG_BLOCK, &taken, &given_mask_);
  // If SIGCHLD were ignored, the program's status would be lost.
  const struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &given_child_action_);
  signals_.reset(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  stop_event_.reset(eventfd(0, EFD_CLOEXEC));
  if (!signals_ || !stop_event_ || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    throw_errno("cannot become the supervisor");
  terminal_.reset(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  began_in_foreground_ = foreground_group() == getpgrp();
}

void Parent::restore_signals() const {
  sigaction(SIGCHLD, &given_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &given_mask_, nullptr);
}

pid_t Parent::foreground_group() const { return terminal_ ? tcgetpgrp(terminal_.get()) : -1; }

void Parent::give_terminal_to(pid_t group) const { tcsetpgrp(terminal_.get(), group); }

void Parent::stop(int exit_code, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!stop_) stop_ = Stop{exit_code, reason};
  eventfd_write(stop_event_.get(), 1);
}

std::optional<Parent::Stop> Parent::stop_request() const {
  const std::lock_guard lock(mutex_);
  return stop_;
}

bool Parent::told_to_end() const {
  sigset_t pending;
  sigpending(&pending);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (sigismember(&pending, number) == 1) return true;
  }
  return stop_request().has_value();
}

void Parent::follow_stop(int signal_number) {
  const pid_t group = getpgid(program_);
  const bool apart = group != getpgrp();
  const pid_t foreground = foreground_group();
  // Without berm it would have led the job, and so have had the terminal all along.
  if (apart && hooks_.relay == nullptr && foreground == getpgrp() &&
      (signal_number == SIGTTIN || signal_number == SIGTTOU)) {
    give_terminal_to(group);
    kill(-group, SIGCONT);
    return;
  }
  // Whoever stops a program that is not at a terminal will continue that program, and not berm.
  if (signal_number == SIGSTOP && (paused_by_berm_ || (foreground != group && foreground != getpgrp())))
    return;
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal_number);
  if (hooks_.relay != nullptr) hooks_.relay->step_back();
  // Ctrl-Z reached only the relay's terminal, and a shell waits until the whole of its job has stopped.
  const bool stops_job = hooks_.relay != nullptr && signal_number == SIGTSTP && foreground == getpgrp();
  stops_job ? kill(0, signal_number) : raise(signal_number);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
  if (hooks_.relay != nullptr) hooks_.relay->look_at_terminal();
  if (apart && foreground == group && foreground_group() == getpgrp()) give_terminal_to(group);
  kill(apart ? -group : program_, SIGCONT);
}

bool Parent::reap() {
  for (;;) {
    int status = 0;
    const pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
    if (pid <= 0) return pid == 0;
    if (WIFSTOPPED(status)) {
      if (pid == program_) follow_stop(WSTOPSIG(status));
    } else if (is_helper(pid)) {
      forget_helper(pid);
    } else {
      if (pid == program_ && !exit_code_) exit_code_ = exit_code_of(status);
      if (hooks_.reaped) hooks_.reaped(pid, exit_code_of(status));
    }
  }
}

void Parent::take_signals() {
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof signal) == sizeof signal) {
    const int number = static_cast<int>(signal.ssi_signo);
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    if (hooks_.relay != nullptr && (number == SIGWINCH || number == SIGCONT)) {
      hooks_.relay->look_at_terminal();
      continue;
    }
    if (number == SIGCHLD || number == SIGCONT || program_ == 0 || exit_code_) continue;
    // The terminal signals the whole group, but for a hang-up, which goes to the session's leader.
    const bool missed_it = getpgid(program_) != getpgrp() || (number == SIGHUP && getsid(0) == getpid());
    const bool from_terminal =
        signal.ssi_code == SI_KERNEL && number != SIGIO && number != SIGTTIN && number != SIGTTOU;
    const bool from_outside = signal.ssi_code <= 0 && sender != getpid() && !is_descendant(sender, getpid());
    // What was meant for berm's job is meant for the program's.
    const bool for_job = hooks_.relay != nullptr && (from_terminal || number == SIGHUP);
    if (from_outside || (from_terminal && missed_it)) kill(for_job ? -program_ : program_, number);
  }
}

std::optional<int> Parent::wait_for(pid_t program, Hooks hooks) {
  constexpr int kTickMs = 250;
  program_ = program;
  hooks_ = std::move(hooks);
  uint64_t next_tick = monotonic_ns() + kTickMs * kMillisecond;
  while (!exit_code_) {
    pollfd watched[] = {{signals_.get(), POLLIN, 0}, {stop_event_.get(), POLLIN, 0}};
    poll(watched, 2, kTickMs);
    if (watched[1].revents != 0) break;
    take_signals();
    reap();
    if (monotonic_ns() < next_tick) continue;
    hooks_.tick();
    next_tick = monotonic_ns() + kTickMs * kMillisecond;
  }
  return exit_code_;
}

void Parent::let_the_rest_end() {
  const uint64_t deadline = monotonic_ns() + 500 * kMillisecond;
  while (reap() && monotonic_ns() < deadline && !running_descendants().empty()) {
    pollfd watched{signals_.get(), POLLIN, 0};
    poll(&watched, 1, 20);
    take_signals();
  }
}

std::vector<std::string> Parent::end_all() {
  constexpr uint64_t kGrace = 1 * kSecond;
  // A process that cannot be killed, such as one that has become another user, is not waited for for ever.
  constexpr uint64_t kPatience = 10 * kSecond;
  program_ = 0;
  std::vector<std::string> names;
  const uint64_t start = monotonic_ns();
  for (bool first = true; reap() && monotonic_ns() - start < kPatience; first = false) {
    const std::vector<ProcessInfo> running = running_descendants();
    // A chain of forks can slip through one scan of /proc, but not out from under its subreaper.
    if (running.empty() && has_helpers()) break;
    for (const ProcessInfo& process : running) {
      if (first) names.push_back(escaped(process.name) + " (" + std::to_string(process.pid) + ")");
      if (first) kill(process.pid, SIGTERM);
      kill(process.pid, monotonic_ns() - start < kGrace ? SIGCONT : SIGKILL);
    }
    pollfd watched{signals_.get(), POLLIN, 0};
    poll(&watched, 1, 20);
    take_signals();
  }
  reap();
  // A shell that was killed has not handed the terminal back.
  const pid_t foreground = foreground_group();
  if (began_in_foreground_ && foreground > 0 && kill(-foreground, 0) != 0 && errno == ESRCH)
    give_terminal_to(getpgrp());
  return names;
}

}  // namespace berm
