#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "launcher/base/processes/command_list.h"
#include "launcher/base/processes/exit_watch.h"
#include "launcher/base/processes/process_facts.h"

namespace berm {

// The only record of a run's processes: what each runs, which command it belongs to, and when it ends.
// Any thread of the supervisor.
//
// It is fed by execs, spawns and exits. Forks are never seen, and in preload mode neither are the execs of
// static programs, so a process is looked up once, at its first call, with those of its ancestors
// that are new too. From then on a pidfd says when it ends.
class ProcessTable {
 public:
  // Called for one end at a time. It may use the table, except for notice_ends() and stop().
  using Listener = std::function<void(const CommandEnd&)>;

  // A program about to start in a process or, with `spawns`, in a new child of its thread.
  struct Launch {
    pid_t pid;
    pid_t tid;
    bool spawns;
    const std::vector<std::string>& argv;
    const std::string& directory;  // empty if nobody has looked
  };

  // What an allowed Launch leaves on its process.
  struct Started {
    std::string name;       // empty if the process may go on to start others unseen
    std::string real_path;  // of the program's file
    bool may_be_script = true;
    Marks marks;
    std::vector<uint64_t> approvals;
  };

  ProcessTable();
  ~ProcessTable() { exits_.stop(); }

  // Both come before anything else. `program` is the wrapped program. With `with_jobs`, each program that an
  // interactive shell starts is a command too. Only sealed mode `sees_every_exec`.
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  void start(pid_t program, bool with_jobs = false, bool sees_every_exec = false);
  // Reports the ends that are left, once every process is gone.
  void stop();

  // Forgets the processes that have ended, and returns once the listeners have heard of every command among
  // them. They also hear without it, a moment later. Call it before serving a call, since pids come round.
  void notice_ends();

  // With a launch, which may start a command, `command` is that of the new program.
  ProcessFacts facts_of(pid_t pid, const Launch* launch = nullptr);
  // Null if the process is gone.
  std::shared_ptr<const Program> program_of(pid_t pid);
  // The process's marks or, if it has started no program since its fork, its parent's.
  Marks marks_through_fork(pid_t pid);
  // The number of the newest command.
  uint64_t last_command();
  // Whether the command's end is still to come.
  bool is_going(uint64_t number);
  // Null for a command that ended long ago.
  std::shared_ptr<const Command> command(uint64_t number);

  // One of these follows facts_of() with a launch.
  void note_started(const Launch& launch, Started started);
  void note_refused(const Launch& launch);
  void note_spawned(pid_t tid, pid_t child);
  // For kernels that do not keep it. Any process may be named.
  void note_exit_code(pid_t pid, int exit_code);

 private:
  using CommandPointer = CommandList::Pointer;
  using FileId = std::pair<dev_t, ino_t>;

  // An exec is seen before it happens and may yet fail, so its marks hold only while `file` is what runs.
  struct Tag {
    Marks marks;
    FileId file;
    bool is_confirmed = false;  // it was seen running; its next exec replaces the tag
  };

  struct Process {
    uint64_t id = 0;
    ProcessHandle handle;
    pid_t parent = 0;
    pid_t session = 0;
    bool has_execed = false;
    std::string name;
    CommandPointer command;
    Tag tag;
    std::vector<uint64_t> approvals;
    std::shared_ptr<const Program> program;  // read when first asked for
    FileId program_file;
  };

  // A posix_spawn whose child is not known yet, and may already be at work.
  struct Spawn {
    pid_t parent = 0;
    std::vector<std::string> argv;
    CommandPointer command;  // if it starts one
    Tag tag;
    std::vector<uint64_t> approvals;
  };

  Process* find(pid_t pid, const Launch* launch = nullptr);
  Process* learn(pid_t pid, const Launch* launch, pid_t spawner = 0);
  Process* learn_fork(pid_t pid, const Launch& launch);
  Process& add(const ProcessInfo& info, const Launch* launch, pid_t spawner, Fd pidfd = {});
  CommandPointer add_command(const Launch& launch);
  void adopt(Process& child, pid_t spawner);
  void join_session(Process& process, const Launch* launch);
  void lead(Process& process, CommandPointer command);
  void watch(Process& process);
  void watch_the_waiting();
  void remove(pid_t pid);
  void cancel_spawn(pid_t tid, std::optional<int> exit_code);
  bool is_job(const Process& process) const;
  bool is_root_session(pid_t session) const { return session == root_session_ || session == program_; }
  static FileId file_run_by(pid_t pid);
  Marks valid_marks(Tag& tag, pid_t pid) const;

  const pid_t supervisor_;
  pid_t root_session_;
  std::vector<Listener> listeners_;
  std::mutex listeners_mutex_;  // taken before `mutex_`

  std::mutex mutex_;
  pid_t program_ = 0;
  bool with_jobs_ = false;
  bool sees_every_exec_ = false;
  uint64_t seen_ = 0;
  size_t most_watched_ = 0;
  CommandList commands_;
  std::unordered_map<pid_t, Process> processes_;
  std::map<uint64_t, pid_t> watched_;        // by id, those with a pidfd
  std::map<uint64_t, pid_t> waiting_;        // and those that wait for one
  std::unordered_map<pid_t, Spawn> spawns_;  // by the thread that is spawning
  ExitWatch exits_;
};

}  // namespace berm
