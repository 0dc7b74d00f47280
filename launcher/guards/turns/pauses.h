#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "launcher/gate/turnstile.h"

namespace berm {

// Does berm's own work on a live run's tree or journal, one job at a time, while the run's changes and execs
// wait. Thread-safe.
class Pauses {
 public:
  // `still` is false if a change that had begun did not end in time.
  using Job = std::function<void(bool still)>;

  explicit Pauses(Turnstile& turnstile) : turnstile_(turnstile) {}
  ~Pauses() { stop(); }

  // Does the job on this thread, and lets out what it throws.
  void now(const Job& job);

  // Comes before soon(). A thread that serves calls may have taken on its caller's identity, which a thread
  // started from it would keep.
  void start();
  // Holds the run back from this moment, and returns at once.
  void soon(Job job);
  // Does the jobs that are left.
  void stop();

 private:
  struct Waiting {
    std::unique_ptr<Turnstile::Closure> closure;
    Job job;
  };

  void perform(Turnstile::Closure& closure, const Job& job);
  void work();

  Turnstile& turnstile_;
  std::mutex job_mutex_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Waiting> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace berm
