#pragma once

#include <linux/futex.h>
#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <ctime>

#include "policy/engine/raw_syscall.h"

namespace berm::shim {

// Waits twice as long each time, so that a thousand waiters leave the processor to the one that they wait
// for.
class Pause {
 public:
  Pause(long first_ns, long longest_ns) : length_{0, first_ns}, longest_ns_(longest_ns) {}

  void sleep() {
    raw_syscall(SYS_nanosleep, &length_, nullptr);
    lengthen();
  }

  // Ends early if `word` is woken or no longer holds `value`. Returns whether the time ran out.
  bool sleep_on(std::atomic<pid_t>& word, pid_t value) {
    const bool ran_out = raw_syscall(SYS_futex, &word, FUTEX_WAIT, value, &length_) == -ETIMEDOUT;
    if (ran_out) lengthen();
    return ran_out;
  }

 private:
  void lengthen() { length_.tv_nsec = std::min(length_.tv_nsec * 2, longest_ns_); }

  timespec length_;
  const long longest_ns_;
};

}  // namespace berm::shim
