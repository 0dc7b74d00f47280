#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/processes/command.h"
#include "launcher/base/processes/exit_watch.h"
#include "launcher/base/processes/footprint.h"
#include "launcher/base/processes/lineage.h"

namespace berm {

// Follows the commands of a run from inside its supervisor: which one a process belongs to, what each
// changes, and how each ends. Thread-safe. A command is named by its number, and 0 is none.
//
// The run's tracker is one of its features; others find it with dynamic_cast.
class CommandTracker {
 public:
  // Called for one end at a time. It may use the tracker, except for notice_ends() and stop().
  using Listener = std::function<void(const CommandEnd&)>;

  CommandTracker();
  virtual ~CommandTracker();

  // Both come before anything else. `program` is the wrapped program.
  void start(pid_t program);
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  // Reports the ends that are left, once every process is gone.
  void stop();

  uint64_t command_of(pid_t pid);
  // For a process about to exec, or a thread about to spawn, which may start a command.
  uint64_t command_of_exec(pid_t pid, const std::vector<std::string>& argv, const std::string& directory);
  uint64_t command_of_spawn(pid_t pid, pid_t tid, const std::vector<std::string>& argv,
                            const std::string& directory);
  void note_spawned(pid_t tid, pid_t child);
  // An exec or spawn of this command was refused.
  void note_refused_exec(uint64_t number);
  // For kernels that do not keep it. Any process may be named.
  void note_exit_code(pid_t pid, int exit_code);

  // Null for a command that ended long ago.
  std::shared_ptr<const Command> find(uint64_t number);

  // See Footprint. These go by Action::command.
  Footprint::Reach reserve(uint64_t change, const Action& action, uint64_t max_depth, uint16_t epoch);
  void settle(uint64_t change, const Action& action, bool happened);

  // Returns once the listeners have heard of every command whose leader has ended. They also hear without it,
  // a moment later.
  void notice_ends();

 private:
  void watch(const Lineage::Pointer& command);
  std::vector<CommandEnd> take_ends();

  std::vector<Listener> listeners_;
  std::mutex listeners_mutex_;  // taken before `mutex_`

  std::mutex mutex_;
  std::optional<Lineage> lineage_;
  size_t watched_ = 0;
  std::vector<Lineage::Pointer> unwatched_;  // have not ended, and have no pidfd
  ExitWatch exits_;
};

}  // namespace berm
