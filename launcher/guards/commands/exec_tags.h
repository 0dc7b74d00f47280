#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "launcher/gate/request.h"

namespace berm {

// Attaches a value to the process that an exec starts, for as long as it runs that program. An exec is seen
// before it happens and may yet fail, so every look-up checks what the process is really running.
// Thread-safe.
class ExecTags {
 public:
  using Tag = std::shared_ptr<const std::vector<std::string>>;

  // Call for every exec; it drops the tag of the program that is being replaced.
  void untag(const Exec& exec);
  void tag(const Exec& exec, Tag tag);
  // Call from Feature::spawned.
  void spawned(const Caller& caller, pid_t child);

  // Null if there is none. Costs one load while nothing is tagged.
  Tag find(pid_t pid);
  // The same for a child of a tagged process that has not yet made an exec.
  Tag find_inherited(pid_t pid);

 private:
  struct Entry {
    Tag tag;
    dev_t device = 0;
    ino_t inode = 0;

    bool is_run_by(pid_t pid) const;
  };
  // A posix_spawn whose child is not known yet, and may already be at work.
  struct Spawn {
    pid_t parent;
    pid_t thread;
    uint64_t time_ns;
    std::vector<std::string> argv;
    Entry entry;
  };

  Tag adopt(pid_t pid);

  std::atomic<bool> used_ = false;
  std::mutex mutex_;
  std::unordered_map<pid_t, Entry> entries_;
  std::vector<Spawn> spawns_;
  size_t prune_at_ = 0;
};

}  // namespace berm
