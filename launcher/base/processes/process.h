#pragma once

// What /proc says of other processes.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  dev_t terminal = 0;
  char state = '?';
  uint64_t start_time = 0;  // in clock ticks since boot; with the pid, it names one process for good
  uint64_t cpu_ticks = 0;   // its own and its reaped children's
  uint64_t resident_pages = 0;
  int threads = 0;
  int wait_status = 0;      // of a zombie
  bool has_execed = false;  // since it was forked
  std::string name;
};

// Nothing if the process is gone.
std::optional<ProcessInfo> process_info(pid_t pid);

// "PID:START", which no later process shares.
inline std::string lasting_name(const ProcessInfo& process) {
  return std::to_string(process.pid) + ":" + std::to_string(process.start_time);
}

bool thread_lives(pid_t tid);

// "/proc/PID/`entry`".
std::string proc_path(pid_t pid, const std::string& entry);

std::vector<std::string> process_arguments(pid_t pid);

// Whether a process or thread lies strictly beneath `ancestor`. The supervisor is a subreaper, so the
// processes of a run are exactly its descendants, but for its Helpers, which are left out here.
bool is_descendant(pid_t pid, pid_t ancestor);

std::vector<pid_t> descendants_of(pid_t ancestor);

Fd open_pidfd(pid_t pid);

// A copy of another process's descriptor, or nothing with errno set.
Fd copy_descriptor(int pidfd, int fd);

// Writes to a process's own stderr, unless that is a terminal in raw mode or would block.
void write_to_stderr_of(pid_t pid, std::string_view text);

// The working directory of a process or thread, or "".
std::string directory_of(pid_t pid);

// Whether this process surely has no child but its helpers, which is far quicker to learn than
// descendants_of().
bool has_only_helpers();

}  // namespace berm
