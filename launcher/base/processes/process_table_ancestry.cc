// The part of ProcessTable that places a process at its first call: under its parent, and in its command.

#include <unistd.h>

#include <algorithm>

#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/process_table.h"
#include "launcher/base/processes/script.h"
#include "policy/commands/reading.h"
#include "policy/support/files.h"

namespace berm {

ProcessTable::Process* ProcessTable::find(pid_t pid, const Launch* launch) {
  if (pid <= 0 || pid == supervisor_ || program_ == 0) return nullptr;
  const auto known = processes_.find(pid);
  if (known == processes_.end()) return learn(pid, launch);
  Process& process = known->second;
  if (!process.handle.pidfd && !process.handle.running()) {
    remove(pid);
    return learn(pid, launch);
  }
  // setsid is no event.
  if (const pid_t session = getsid(pid); session >= 0 && session != process.session) {
    process.session = session;
    if (!is_root_session(session)) join_session(process, launch);
  }
  return &process;
}

// The commonest newcomer is the fork of a known process, about to exec. Its directory in /proc, which is slow
// to make and to clear away, has nothing to add to that.
ProcessTable::Process* ProcessTable::learn_fork(pid_t pid, const Launch& launch) {
  Fd pidfd =
      sees_every_exec_ && kernel_keeps_exit_status() && !commands_.led_by(pid) ? open_pidfd(pid) : Fd();
  const auto parent = processes_.find(parent_by_pidfd(pidfd));
  const pid_t session = getsid(pid);
  if (parent == processes_.end() || parent->second.name.empty() || session < 0) return nullptr;
  return &add({.pid = pid, .parent = parent->first, .session = session, .name = parent->second.name}, &launch,
              0, std::move(pidfd));
}

ProcessTable::Process* ProcessTable::learn(pid_t pid, const Launch* launch, pid_t spawner) {
  if (Process* const fork = launch != nullptr ? learn_fork(pid, *launch) : nullptr) return fork;
  std::vector<ProcessInfo> unknown;  // the process first
  for (pid_t at = pid; at != supervisor_ && !processes_.contains(at);) {
    std::optional<ProcessInfo> info = process_info(at);
    if (info) {
      if (info->parent <= 0 || (info->parent == supervisor_ && is_helper(at))) return nullptr;
      at = info->parent;
      unknown.push_back(std::move(*info));
      continue;
    }
    // An ancestor has just gone, so its child has a new parent.
    if (unknown.empty()) return nullptr;
    const auto child = process_info(unknown.back().pid);
    if (child && child->parent == at) return nullptr;
    at = unknown.back().pid;
    unknown.pop_back();
  }
  if (unknown.empty()) return nullptr;
  for (; unknown.size() > 1; unknown.pop_back()) add(unknown.back(), nullptr, 0);
  return &add(unknown[0], launch, spawner);
}

ProcessTable::Process& ProcessTable::add(const ProcessInfo& info, const Launch* launch, pid_t spawner,
                                         Fd pidfd) {
  const auto [place, is_new] = processes_.try_emplace(info.pid);
  Process& process = place->second;
  if (!is_new) return process;
  process = {.id = ++seen_,
             .handle = {.pid = info.pid, .start_time = info.start_time, .pidfd = std::move(pidfd)},
             .parent = info.parent,
             .session = info.session,
             .has_execed = info.has_execed,
             .name = info.name};
  watch(process);
  if (info.pid == program_) return process;

  commands_.reuse(info.pid, info.start_time);
  process.command = commands_.led_by(info.pid);  // if it has ended, and is not reaped yet
  if (process.command) return process;
  const auto parent = processes_.find(info.parent);
  if (parent != processes_.end()) process.approvals = parent->second.approvals;
  if (info.has_execed) adopt(process, spawner);

  if (!is_root_session(info.session)) {
    join_session(process, launch);
  } else if (!process.command) {
    process.command = parent != processes_.end() ? parent->second.command : commands_.of_orphan(info);
  }
  // A subshell has its parent's arguments, and is no new command.
  if (!process.command && info.has_execed) {
    std::vector<std::string> argv = process_arguments(info.pid);
    if (inline_script(argv)) lead(process, commands_.add(std::move(argv), directory_of(info.pid)));
  }
  return process;
}

// A spawned child can be heard from before its parent has named it, and is then known by its arguments.
void ProcessTable::adopt(Process& child, pid_t spawner) {
  auto spawn = spawns_.find(spawner);
  if (spawn == spawns_.end()) {
    spawn = std::find_if(spawns_.begin(), spawns_.end(), [&](const auto& each) {
      return each.second.parent == child.parent &&
             continues_command(process_arguments(child.handle.pid), each.second.argv);
    });
  }
  if (spawn == spawns_.end()) return;
  child.tag = std::move(spawn->second.tag);
  child.approvals = std::move(spawn->second.approvals);
  if (spawn->second.command) lead(child, spawn->second.command);
  spawns_.erase(spawn);
}

// The kernel gives a session's number to no new process while the session has a member.
void ProcessTable::join_session(Process& process, const Launch* launch) {
  const bool leads = process.handle.pid == process.session;
  Process* const leader = leads ? &process : find(process.session);
  process.command = commands_.led_by(process.session);
  if (process.command) return;

  const pid_t witness = leader != nullptr && leader->handle.running() ? process.session : process.handle.pid;
  std::vector<std::string> argv = process_arguments(witness);
  // A shell that leads a session was started there. It is the command, and what it execs is a part of it.
  const bool is_shell = leader != nullptr && leader->has_execed && inline_script(argv);
  process.command = launch != nullptr && leads && !is_shell
                        ? add_command(*launch)
                        : commands_.add(std::move(argv), directory_of(witness));
  if (leader != nullptr) return lead(*leader, process.command);
  commands_.set_leader(process.command, process.session, 0);
  commands_.end(*process.command, std::nullopt);
}

ProcessTable::CommandPointer ProcessTable::add_command(const Launch& launch) {
  return commands_.add(launch.argv, launch.directory.empty() ? directory_of(launch.tid) : launch.directory);
}

void ProcessTable::lead(Process& process, CommandPointer command) {
  process.handle.learn_start_time();
  commands_.set_leader(command, process.handle.pid, process.handle.start_time);
  process.command = std::move(command);
  if (process.handle.pidfd) exits_.make_urgent(process.handle.pidfd.get());
}

}  // namespace berm
