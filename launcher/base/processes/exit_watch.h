#pragma once

// Learning that a process has ended, and how, without being its parent.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// Whether the kernel keeps a reaped process's status for holders of its pidfd (Linux 6.15). Tests set
// BERM_TEST_NO_PIDFD_INFO to take the path of older kernels.
bool kernel_keeps_exit_status();

// The exit code that a shell would report for a status from wait().
int shell_exit_code(int wait_status);

// One process, never confused with a later one that has its pid.
struct ProcessHandle {
  pid_t pid = 0;
  uint64_t start_time = 0;
  Fd pidfd;  // without it, each question is put to /proc

  bool running() const;
  // Of a process that has ended. Nothing once it is reaped, unless kernel_keeps_exit_status().
  std::optional<int> exit_code() const;
};

// A set of pidfds, and a thread that waits on it from the first add() on. Not thread-safe.
class ExitWatch {
 public:
  // `on_exit` runs on that thread for as long as take_ended() would return something.
  explicit ExitWatch(std::function<void()> on_exit) : on_exit_(std::move(on_exit)) {}
  ~ExitWatch() { stop(); }

  // False if the descriptor cannot be watched.
  bool add(int pidfd, uint64_t key);
  // The keys of the processes that have ended, each once. It does not wait.
  std::vector<uint64_t> take_ended();
  // Ends the thread. Hold no lock that `on_exit` takes.
  void stop();

 private:
  void wait_for_exits();

  std::function<void()> on_exit_;
  Fd epoll_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace berm
