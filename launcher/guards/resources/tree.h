#pragma once

// Measuring and pausing the processes beneath this one, with no privilege.

#include <cstdint>
#include <vector>

#include "launcher/base/processes/process.h"

namespace berm {

// Each parent comes before its children. One that changes parent meanwhile may be missed.
using Tree = std::vector<ProcessInfo>;
Tree sample_tree();

// Processes and threads, as the kernel's own limit counts them.
uint64_t task_count(const Tree& tree);

// With that of every process that has been waited for.
uint64_t cpu_time_ns(const Tree& tree);

// Bytes read and written, which changes whenever any process does either.
uint64_t bytes_moved(const Tree& tree);

// Quick, and counts a shared page once for each process that maps it.
uint64_t resident_bytes(const ProcessInfo& process);
// Its share of the memory that the kernel cannot drop: anonymous, shared and swapped. Walks its page tables.
uint64_t held_bytes(const ProcessInfo& process);

// Keeps processes stopped for as long as it lives. Those that were stopped already are left so.
class Pause {
 public:
  Pause() = default;
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause();

  // Returns whether it found one to stop.
  bool add(const Tree& tree);

 private:
  std::vector<pid_t> stopped_;
};

}  // namespace berm
