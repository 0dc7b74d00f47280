#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

#include "launcher/base/processes/command.h"
#include "launcher/base/processes/process.h"

namespace berm {

struct TrackedCommand : Command {
  pid_t leader = 0;  // 0 until it is known
  uint64_t leader_start_time = 0;
  uint64_t started_ns = 0;
  bool ended = false;
  std::optional<int> reported_exit_code;
};

// The commands of a run, for the ProcessTable alone. Not thread-safe.
class CommandList {
 public:
  using Pointer = std::shared_ptr<TrackedCommand>;

  Pointer add(std::vector<std::string> argv, std::string directory);
  void set_leader(const Pointer& command, pid_t pid, uint64_t start_time);
  // The pid belongs to a process that was not seen before, so whoever had it earlier leads nothing any more.
  void reuse(pid_t pid, uint64_t start_time);

  uint64_t count() const { return made_; }

  // The first end counts.
  void end(TrackedCommand& command, std::optional<int> exit_code);
  std::vector<CommandEnd> take_ends() { return std::exchange(ends_, {}); }

  // These give null for a command that ended long ago.
  Pointer find(uint64_t number) const;
  Pointer led_by(pid_t pid) const;
  Pointer of_orphan(const ProcessInfo& orphan) const;

 private:
  void forget_the_old();

  uint64_t made_ = 0;
  size_t last_kept_ = 0;
  std::map<uint64_t, Pointer> by_number_;
  std::unordered_map<pid_t, uint64_t> by_leader_;
  std::vector<CommandEnd> ends_;
};

}  // namespace berm
