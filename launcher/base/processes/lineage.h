#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "launcher/base/processes/command.h"
#include "launcher/base/processes/exit_watch.h"
#include "launcher/base/processes/footprint.h"
#include "launcher/base/processes/process.h"

namespace berm {

struct TrackedCommand : Command {
  ProcessHandle leader;  // with no pid until the leader is known
  uint64_t started_ns = 0;
  bool ended = false;
  std::optional<int> reported_exit_code;
  Footprint footprint;
};

// Works out which command a process belongs to. Not thread-safe.
//
// A session id is all that a command made by setsid needs. Elsewhere the answer comes from a walk up the
// parents, which stops at the first process already known. Forks are never seen, and in preload mode neither
// are the execs of static programs, so a command may first be met through any of its processes.
class Lineage {
 public:
  using Pointer = std::shared_ptr<TrackedCommand>;

  // `on_start` hears of each new command once its leader is known, or it is certain that there is none.
  Lineage(pid_t program, std::function<void(const Pointer&)> on_start);

  // Null for the agent itself and for a process outside the run.
  Pointer of(pid_t pid);
  // The same for a process about to exec `argv`, which may start a command.
  Pointer of_exec(pid_t pid, const std::vector<std::string>& argv, const std::string& directory);
  // The same for the child that a thread is about to spawn. finish_spawn() names it, or 0 if there is none.
  Pointer of_spawn(pid_t pid, pid_t tid, const std::vector<std::string>& argv, const std::string& directory);
  void finish_spawn(pid_t tid, pid_t child);
  // The spawn that was to start this command will not happen. False if it is no such command.
  bool cancel_spawn(uint64_t number);

  // Null for a command that ended long ago.
  Pointer find(uint64_t number) const;
  Pointer led_by(pid_t pid) const;

 private:
  struct Start {
    const std::vector<std::string>& argv;
    const std::string& directory;
  };
  struct Member {
    uint64_t start_time = 0;
    Pointer command;
  };
  // A process that is making changes, and will probably make more.
  struct Recent {
    ProcessHandle process;
    pid_t session = 0;
    Pointer command;
  };
  struct Spawn {
    pid_t parent = 0;
    Pointer command;
  };

  bool is_root_session(pid_t session) const { return session == root_session_ || session == program_; }
  Pointer by_session(pid_t pid, pid_t session, const Start* start);
  Pointer by_ancestry(pid_t pid);
  Pointer of_orphan(const ProcessInfo& orphan) const;
  Pointer begin(const ProcessInfo& leader, const Start& start);
  Pointer make(const Start& start);
  void forget_the_dead();

  const pid_t supervisor_;
  const pid_t root_session_;
  const pid_t program_;
  std::function<void(const Pointer&)> on_start_;
  uint64_t made_ = 0;
  std::map<uint64_t, Pointer> commands_;
  std::unordered_map<pid_t, Pointer> leaders_;
  std::unordered_map<pid_t, Member> members_;  // of the root session
  std::unordered_map<pid_t, Spawn> spawns_;    // by the thread that is spawning
  std::array<Recent, 16> recent_;
  size_t crowd_ = 0;  // how many commands and members forget_the_dead() last kept
};

}  // namespace berm
