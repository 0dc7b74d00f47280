#pragma once

// Holds the processes beneath this one to the `resources` limits: through a cgroup where there is one, and by
// sampling them for the rest.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "launcher/guards/resources/cgroup.h"
#include "launcher/guards/resources/tree.h"

namespace berm {

// A limit that the run has met.
struct Excess {
  Resource resource;
  std::string reason;  // a sentence
  std::string advice;
  std::optional<ProcessInfo> process;  // the one that berm is about to kill, if any
};

class ResourceMonitor {
 public:
  // Both are called on the monitor's thread.
  struct Listener {
    std::function<void(const std::string& reason)> timed_out;
    std::function<void(const Excess& excess)> exceeded;
  };

  // Make it before the program is forked. Unless `enforces`, it kills and pauses nothing and only reports.
  ResourceMonitor(const Policy::Resources& limits, bool enforces, Listener listener);
  ~ResourceMonitor();

  // In the program's own process, before it starts. Throws Error.
  void enter() const;
  void start();
  void stop();

  // The run did something that a sample might not show.
  void note_activity() { activity_.fetch_add(1, std::memory_order_relaxed); }

  // For each program about to start: whether the run already has more processes than it may.
  std::optional<Excess> check_exec();

 private:
  bool samples(Resource resource) const;
  void watch();
  // False once stop() has been called.
  bool sleep_for(uint64_t nanoseconds);
  bool is_idle(const Tree& tree, uint64_t now);
  void limit_memory(const Tree& tree);
  void limit_processes(const Tree& tree);
  void limit_cpu(const Tree& tree, uint64_t now);
  void report_cgroup();
  Excess excess(Resource resource, std::optional<ProcessInfo> process = std::nullopt) const;

  const Policy::Resources limits_;
  const bool enforces_;
  const Listener listener_;
  const Cgroup cgroup_;

  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool stopping_ = false;
  std::atomic<uint64_t> activity_ = 0;
  std::atomic<uint64_t> likely_tasks_ = 0;

  // The rest is the thread's own.
  struct Reading {
    uint64_t time_ns = 0;
    uint64_t cpu_ns = 0;
    uint64_t signs_of_life = 0;
  };
  Reading last_active_;
  Reading last_charged_;
  double cpu_debt_ns_ = 0;
  bool was_over_processes_ = false;
  bool noted_[std::size(kResources)] = {};
  uint64_t reported_[std::size(kResources)] = {};
};

}  // namespace berm
