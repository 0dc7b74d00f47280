#pragma once

#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <string>

namespace berm {

// The names of the programs that processes run, remembered briefly so that a burst of events costs one look
// at /proc. Thread-safe.
class ProgramNames {
 public:
  std::string name_of(pid_t pid);
  // The process is about to run the program at `path`.
  void note_exec(pid_t pid, const std::string& path);

 private:
  struct Entry {
    pid_t pid = 0;
    uint64_t expires = 0;
    std::string name;
  };

  void remember(pid_t pid, std::string name);

  std::mutex mutex_;
  Entry entries_[64];
};

}  // namespace berm
