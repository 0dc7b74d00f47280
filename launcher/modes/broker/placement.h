#pragma once

// On which processors the broker and its callers wake. This affects speed alone.

#include <sched.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>

namespace berm {

// Whether this thread has lately had an idle processor to go to. One thread at a time.
class IdleProcessor {
 public:
  bool is_there();

 private:
  uint64_t looked_ns_ = 0;
  double idle_seconds_ = 0;
  bool was_there_ = false;
};

// From Linux 6.6, broker and caller can hand one processor back and forth. That is quickest for many calls in
// a row, and on a busy machine. But at an exec the kernel finds two tasks on that processor, and moves the
// new program from its warm caches to an idle one. So while a processor is idle, they stay apart until many
// calls have passed with no exec.
class Placement {
 public:
  explicit Placement(int listener) : listener_(listener) {}

  // For each call, as it is received. One thread at a time.
  void note_call(long number, bool has_idle);
  // Whether a Tether would help, and is safe. Any thread.
  bool wants_tether() const { return wants_tether_; }

 private:
  const int listener_;
  int calls_since_exec_ = 0;
  bool shares_ = false;
  bool can_share_ = true;
  bool has_seen_affinity_ = false;  // a Tether could undo what one thread sets for another
  std::atomic<bool> wants_tether_ = false;
};

// Holds this thread and a caller that waits for it on this processor. Passing a descriptor wakes each of them
// once more, and the kernel would take that as a reason to part them. It does nothing unless both may run on
// the same processors.
class Tether {
 public:
  explicit Tether(pid_t caller);
  ~Tether();
  Tether(const Tether&) = delete;
  Tether& operator=(const Tether&) = delete;

 private:
  const pid_t caller_;
  const cpu_set_t allowed_;
  cpu_set_t here_{};
  bool holds_ = false;
};

}  // namespace berm
