#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

namespace terminal {
class Relay;
}

// The supervisor as a parent. The program stays in berm's process group, so the terminal treats it as it
// would without berm; signals sent to berm alone are passed on, and berm stops when the program does. Behind
// a relay the program is a job of another terminal, and berm stands in for it in its own.
//
// Make it on the main thread before any other, which then inherit its signal mask.
class Parent {
 public:
  struct Hooks {
    std::function<void(pid_t, int exit_code)> reaped;
    std::function<void()> tick;  // a few times a second
    terminal::Relay* relay = nullptr;
  };
  struct Stop {
    int exit_code;
    std::string reason;
  };

  // `paused_by_berm`: SIGSTOP may be berm's own way of limiting the processor.
  explicit Parent(bool paused_by_berm);

  // In the child: the signal mask and dispositions that berm was given.
  void restore_signals() const;

  // Until the program ends or stop() is called. Returns the program's exit code if it ended.
  std::optional<int> wait_for(pid_t program, Hooks hooks);

  // Ends every process that is left, and names those that were running.
  std::vector<std::string> end_all();

  // Waits a moment for what is ending by itself, such as a server that the program has just told to stop.
  void let_the_rest_end();

  // Any thread. The first call counts.
  void stop(int exit_code, const std::string& reason);
  std::optional<Stop> stop_request() const;
  // Before wait_for(): whether stop() was called or a signal such as Ctrl-C is waiting.
  bool told_to_end() const;

 private:
  bool reap();  // false once there is no child
  void take_signals();
  void follow_stop(int signal_number);
  void give_terminal_to(pid_t group) const;
  pid_t foreground_group() const;

  Hooks hooks_;
  const bool paused_by_berm_;
  sigset_t given_mask_{};
  struct sigaction given_child_action_ {};
  Fd signals_;
  Fd stop_event_;
  Fd terminal_;
  bool began_in_foreground_ = false;
  pid_t program_ = 0;
  std::optional<int> exit_code_;
  mutable std::mutex mutex_;
  std::optional<Stop> stop_;
};

}  // namespace berm
