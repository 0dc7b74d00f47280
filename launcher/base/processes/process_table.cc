// What the table is asked and told. How it learns of a process is in process_table_ancestry.cc.

#include "launcher/base/processes/process_table.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/base/processes/exit_codes.h"
#include "launcher/base/processes/script.h"
#include "policy/commands/reading.h"
#include "policy/support/files.h"

namespace berm {
namespace {

std::pair<dev_t, ino_t> file_at(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

ProcessTable::ProcessTable()
    : supervisor_(getpid()), root_session_(getsid(0)), exits_([this] { notice_ends(); }) {}

void ProcessTable::start(pid_t program, bool with_jobs, bool sees_every_exec) {
  const std::lock_guard lock(mutex_);
  with_jobs_ = with_jobs;
  sees_every_exec_ = sees_every_exec;
  program_ = program;
  // On a terminal of berm's, the program is in a session that was made for it.
  if (const pid_t session = getsid(program); session > 0) root_session_ = session;
  // The rest of the descriptors are for the calls that are being served.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  most_watched_ = std::max<rlim_t>(descriptors.rlim_cur / 8, 1);
}

void ProcessTable::stop() {
  exits_.stop();
  {
    const std::lock_guard lock(mutex_);
    while (!processes_.empty()) remove(processes_.begin()->first);
  }
  notice_ends();
}

void ProcessTable::notice_ends() {
  const std::lock_guard telling(listeners_mutex_);
  std::unique_lock lock(mutex_);
  for (const pid_t pid : exits_.take_ended()) remove(pid);
  watch_the_waiting();
  const std::vector<CommandEnd> ends = commands_.take_ends();
  lock.unlock();
  for (const CommandEnd& end : ends) {
    for (const Listener& listener : listeners_) listener(end);
  }
}

ProcessTable::FileId ProcessTable::file_run_by(pid_t pid) { return file_at(proc_path(pid, "exe")); }

Marks ProcessTable::valid_marks(Tag& tag, pid_t pid) const {
  tag.is_confirmed =
      tag.marks.any() && ((tag.is_confirmed && sees_every_exec_) || tag.file == file_run_by(pid));
  return tag.is_confirmed ? tag.marks : Marks{};
}

// A shell with job control moves each child out of its own process group.
bool ProcessTable::is_job(const Process& process) const {
  return with_jobs_ && process.parent != supervisor_ &&
         getpgid(process.handle.pid) != getpgid(process.parent);
}

ProcessFacts ProcessTable::facts_of(pid_t pid, const Launch* launch) {
  const std::lock_guard lock(mutex_);
  const bool spawns = launch != nullptr && launch->spawns;
  Process* const process = find(pid, spawns ? nullptr : launch);
  if (process == nullptr) return {};

  CommandPointer command = process->command;
  if (launch != nullptr && !command && (spawns || pid != program_) &&
      (inline_script(launch->argv) || (!spawns && is_job(*process)))) {
    command = add_command(*launch);
    if (!spawns) lead(*process, command);
  }
  if (spawns) {
    cancel_spawn(launch->tid, std::nullopt);
    spawns_[launch->tid] = {pid, launch->argv, command != process->command ? command : nullptr};
  }

  std::string name = process->name;
  if (name.empty()) name = process_info(pid).value_or(ProcessInfo{}).name;
  return {process->id, std::move(name), command ? command->number : 0, valid_marks(process->tag, pid),
          process->approvals};
}

std::shared_ptr<const Program> ProcessTable::program_of(pid_t pid) {
  const std::lock_guard lock(mutex_);
  Process* const process = find(pid);
  if (process == nullptr) return nullptr;
  if (const FileId file = file_run_by(pid); !process->program || file != process->program_file) {
    process->program_file = file;
    process->program = std::make_shared<const Program>(
        Program{read_link(proc_path(pid, "exe")).value_or(""), process_arguments(pid)});
  }
  return process->program;
}

Marks ProcessTable::marks_through_fork(pid_t pid) {
  const std::lock_guard lock(mutex_);
  Process* process = find(pid);
  if (process != nullptr && !process->has_execed) process = find(process->parent);
  return process != nullptr ? valid_marks(process->tag, pid) : Marks{};
}

uint64_t ProcessTable::last_command() {
  const std::lock_guard lock(mutex_);
  return commands_.count();
}

bool ProcessTable::is_going(uint64_t number) {
  const std::lock_guard lock(mutex_);
  const CommandPointer command = commands_.find(number);
  return command && !command->ended;
}

std::shared_ptr<const Command> ProcessTable::command(uint64_t number) {
  const std::lock_guard lock(mutex_);
  return commands_.find(number);
}

void ProcessTable::note_started(const Launch& launch, Started started) {
  Tag tag{std::move(started.marks)};
  if (tag.marks.any()) {
    const std::vector<std::string> script =
        started.may_be_script ? interpreter_of(started.real_path) : std::vector<std::string>();
    tag.file = file_at(script.empty() ? started.real_path : script[0]);
  }

  const std::lock_guard lock(mutex_);
  if (launch.spawns) {
    const auto spawn = spawns_.find(launch.tid);
    if (spawn == spawns_.end()) return;
    spawn->second.tag = std::move(tag);
    spawn->second.approvals = std::move(started.approvals);
  } else if (const auto found = processes_.find(launch.pid); found != processes_.end()) {
    constexpr size_t kKernelLength = 15;
    Process& process = found->second;
    process.has_execed = true;
    process.name = started.name.substr(0, kKernelLength);
    process.tag = std::move(tag);
    process.approvals = std::move(started.approvals);
    process.program.reset();
  }
}

void ProcessTable::note_refused(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  // What the child of a failed spawn exits with.
  if (launch.spawns) cancel_spawn(launch.tid, kExitNotFound);
}

void ProcessTable::note_spawned(pid_t tid, pid_t child) {
  const std::lock_guard lock(mutex_);
  // A child that was heard from first may have taken another thread's equal spawn, whose child takes this
  // one.
  if (processes_.contains(child) || commands_.led_by(child)) return;
  learn(child, nullptr, tid);
  cancel_spawn(tid, std::nullopt);
}

void ProcessTable::note_exit_code(pid_t pid, int exit_code) {
  const std::lock_guard lock(mutex_);
  if (!commands_.led_by(pid)) find(pid);  // this may be the first that is heard of a leader
  if (const CommandPointer command = commands_.led_by(pid)) command->reported_exit_code = exit_code;
}

void ProcessTable::cancel_spawn(pid_t tid, std::optional<int> exit_code) {
  const auto spawn = spawns_.extract(tid);
  if (spawn && spawn.mapped().command) commands_.end(*spawn.mapped().command, exit_code);
}

// Where descriptors run short the newest processes have them, since those are the likeliest to end soon.
void ProcessTable::watch(Process& process) {
  if (watched_.size() >= most_watched_) {
    auto oldest = watched_.extract(watched_.begin());
    processes_.at(oldest.mapped()).handle.drop_pidfd();
    waiting_.insert(std::move(oldest));
  }
  ProcessHandle& handle = process.handle;
  if (!handle.pidfd) handle.pidfd = open_pidfd(handle.pid);
  if (handle.pidfd && !exits_.add(handle.pidfd.get(), handle.pid)) handle.drop_pidfd();
  (handle.pidfd ? watched_ : waiting_)[process.id] = handle.pid;
  if (handle.pidfd && process.command && process.command->leader == handle.pid)
    exits_.make_urgent(handle.pidfd.get());
}

void ProcessTable::watch_the_waiting() {
  while (!waiting_.empty() && watched_.size() < most_watched_) {
    Process& process = processes_.at(waiting_.extract(std::prev(waiting_.end())).mapped());
    if (!process.handle.running()) {
      remove(process.handle.pid);
      continue;
    }
    watch(process);
    if (!process.handle.pidfd) break;  // none is to be had just now
  }
}

void ProcessTable::remove(pid_t pid) {
  const auto node = processes_.extract(pid);
  if (!node) return;
  const Process& process = node.mapped();
  watched_.erase(process.id);
  waiting_.erase(process.id);
  if (const CommandPointer led = commands_.led_by(pid); led && !led->ended)
    commands_.end(*led, process.handle.exit_code());

  std::vector<pid_t> threads;
  for (const auto& [tid, spawn] : spawns_) {
    if (spawn.parent == pid) threads.push_back(tid);
  }
  for (const pid_t tid : threads) cancel_spawn(tid, std::nullopt);
}

}  // namespace berm
