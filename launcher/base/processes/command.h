#pragma once

// A command is the process tree under the nearest setsid made within the run, else under the outermost
// `sh -c` below the wrapped program or, in an attended run, under a job of an interactive shell. The process
// at the top of that tree is its leader.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berm {

// What is known when a command starts. It never changes.
struct Command {
  uint64_t number = 0;  // from 1, in the order in which the run's commands were first seen
  std::vector<std::string> argv;
  std::string directory;
};

// A command ends when its leader does. Processes that outlive the leader still belong to it.
struct CommandEnd {
  Command command;
  pid_t leader = 0;
  std::optional<int> exit_code;  // 128 + signal if it was killed; nothing if it could not be learned
  uint64_t duration_ns = 0;
};

}  // namespace berm
