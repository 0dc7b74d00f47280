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

// 0 if the kernel does not tell.
pid_t parent_by_pidfd(const Fd& pidfd);

// One process, never confused with a later one that has its pid.
struct ProcessHandle {
  pid_t pid = 0;
  uint64_t start_time = 0;  // may be left out while there is a pidfd
  Fd pidfd;                 // without it, each question is put to /proc

  void learn_start_time();
  void drop_pidfd();
  bool running() const;
  // Of a process that has ended. Nothing once it is reaped, unless kernel_keeps_exit_status().
  std::optional<int> exit_code() const;
};

// A set of pidfds. Not thread-safe.
class ExitWatch {
 public:
  // `on_exit` runs on a thread of the watch's own, after a process that was made urgent has ended.
  explicit ExitWatch(std::function<void()> on_exit) : on_exit_(std::move(on_exit)) {}
  ~ExitWatch() { stop(); }

  // False if the descriptor cannot be watched. Closing it takes it out again.
  bool add(int pidfd, pid_t pid);
  // Most ends can wait until the next call is served, which saves waking a thread for each.
  void make_urgent(int pidfd);
  // The processes that have ended, each once. It does not wait.
  std::vector<pid_t> take_ended();
  // Ends the thread. Hold no lock that `on_exit` takes.
  void stop();

 private:
  void wait_for_exits();

  std::function<void()> on_exit_;
  Fd all_;
  Fd urgent_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace berm
