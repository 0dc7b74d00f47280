#include "launcher/base/processes/lineage.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "launcher/base/processes/script.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"

namespace berm {
namespace {

constexpr size_t kAlwaysRemembered = 128;

std::string directory_of(pid_t pid) { return read_link(proc_path(pid, "cwd")).value_or(""); }

// A negative number is a process group.
bool exists(pid_t pid) { return kill(pid, 0) == 0 || errno == EPERM; }

}  // namespace

Lineage::Lineage(pid_t program, std::function<void(const Pointer&)> on_start)
    : supervisor_(getpid()), root_session_(getsid(0)), program_(program), on_start_(std::move(on_start)) {}

Lineage::Pointer Lineage::of(pid_t pid) {
  if (pid <= 0 || pid == program_ || pid == supervisor_) return nullptr;
  const pid_t session = getsid(pid);
  Recent& recent = recent_[pid % recent_.size()];
  const bool known = recent.process.pid == pid;
  if (session < 0) return known ? recent.command : nullptr;  // it is gone
  if (known && recent.session == session && recent.process.running()) return recent.command;
  Fd pidfd = open_pidfd(pid);
  Pointer command = is_root_session(session) ? by_ancestry(pid) : by_session(pid, session, nullptr);
  recent = {{.pid = pid, .pidfd = std::move(pidfd)}, session, command};
  return command;
}

Lineage::Pointer Lineage::of_exec(pid_t pid, const std::vector<std::string>& argv,
                                  const std::string& directory) {
  if (pid == program_) return nullptr;
  const pid_t session = getsid(pid);
  if (session < 0) return nullptr;
  const Start start{argv, directory};
  if (!is_root_session(session)) return by_session(pid, session, &start);
  if (Pointer command = by_ancestry(pid)) return command;
  const auto info = inline_script(argv) ? process_info(pid) : std::nullopt;
  return info ? begin(*info, start) : nullptr;
}

Lineage::Pointer Lineage::of_spawn(pid_t pid, pid_t tid, const std::vector<std::string>& argv,
                                   const std::string& directory) {
  finish_spawn(tid, 0);
  Pointer command = of(pid);
  if (command || !inline_script(argv)) return command;
  return (spawns_[tid] = {pid, make({argv, directory})}).command;
}

void Lineage::finish_spawn(pid_t tid, pid_t child) {
  const auto spawn = spawns_.find(tid);
  if (spawn == spawns_.end()) {
    of(child);  // learns of a new session, and of the child's parent while it has one
    return;
  }
  const Pointer command = spawn->second.command;
  auto info = child > 0 ? process_info(child) : std::nullopt;
  if (info && is_descendant(child, supervisor_)) {
    info->parent = spawn->second.parent;
    begin(*info, {command->argv, command->directory});
  } else {
    spawns_.erase(spawn);
    on_start_(command);
  }
}

bool Lineage::cancel_spawn(uint64_t number) {
  const auto spawn = std::find_if(spawns_.begin(), spawns_.end(), [number](const auto& each) {
    return each.second.command->number == number;
  });
  if (spawn == spawns_.end()) return false;
  finish_spawn(spawn->first, 0);
  return true;
}

Lineage::Pointer Lineage::find(uint64_t number) const {
  const auto found = commands_.find(number);
  return found != commands_.end() ? found->second : nullptr;
}

Lineage::Pointer Lineage::led_by(pid_t pid) const {
  const auto found = leaders_.find(pid);
  return found != leaders_.end() ? found->second : nullptr;
}

Lineage::Pointer Lineage::by_session(pid_t pid, pid_t session, const Start* start) {
  Pointer known = led_by(session);
  if (known && known->leader.pidfd && known->leader.running()) return known;
  // The kernel gives a session's number to no new process while the session has a member.
  const auto leader = process_info(session);
  if (known && (!leader || leader->start_time == known->leader.start_time)) return known;
  if (!is_descendant(pid, supervisor_)) return nullptr;

  const pid_t witness = leader && leader->state != 'Z' ? session : pid;
  const std::vector<std::string> argv = process_arguments(witness);
  // A shell that leads a session was started there. It is the command, and what it execs is a part of it.
  const bool is_shell = leader && leader->has_execed && inline_script(argv);
  const bool starting = start != nullptr && pid == session && !is_shell;
  return begin(leader.value_or(ProcessInfo{.pid = session}),
               starting ? *start : Start{argv, directory_of(witness)});
}

Lineage::Pointer Lineage::by_ancestry(pid_t pid) {
  Pointer command;
  std::vector<ProcessInfo> unknown;
  for (pid_t at = pid; at != program_ && at != supervisor_;) {
    auto info = process_info(at);
    if (!info) {
      // An ancestor has just gone, so its child has a new parent.
      if (unknown.empty()) return nullptr;
      const auto child = process_info(unknown.back().pid);
      if (child && child->parent == at) return nullptr;
      at = unknown.back().pid;
      unknown.pop_back();
      continue;
    }
    const auto member = members_.find(at);
    if (member != members_.end() && member->second.start_time == info->start_time) {
      command = member->second.command;
      break;
    }
    if (info->parent <= 0) return nullptr;
    if (info->parent == supervisor_) command = of_orphan(*info);
    at = info->parent;
    unknown.push_back(std::move(*info));
  }
  for (auto process = unknown.rbegin(); process != unknown.rend(); ++process) {
    // A subshell has its parent's arguments, and is no new command.
    if (!command && process->has_execed) {
      const std::vector<std::string> argv = process_arguments(process->pid);
      if (inline_script(argv)) command = begin(*process, {argv, directory_of(process->pid)});
    }
    members_[process->pid] = {process->start_time, command};
  }
  forget_the_dead();
  return command;
}

// A process that lost its parent before it was first seen still has the leader's process group, if the
// leader made one, and the leader's arguments if it is a subshell.
Lineage::Pointer Lineage::of_orphan(const ProcessInfo& orphan) const {
  if (Pointer command = orphan.group != orphan.pid ? led_by(orphan.group) : nullptr) return command;
  const std::vector<std::string> argv = process_arguments(orphan.pid);
  const auto same = std::find_if(commands_.rbegin(), commands_.rend(),
                                 [&argv](const auto& each) { return each.second->argv == argv; });
  return same != commands_.rend() ? same->second : nullptr;
}

Lineage::Pointer Lineage::begin(const ProcessInfo& leader, const Start& start) {
  // A spawned child can be heard from before its parent has named it.
  const auto spawn = std::find_if(spawns_.begin(), spawns_.end(), [&](const auto& each) {
    return each.second.parent == leader.parent && each.second.command->argv == start.argv;
  });
  Pointer command = spawn != spawns_.end() ? spawn->second.command : make(start);
  if (spawn != spawns_.end()) spawns_.erase(spawn);
  command->leader = {.pid = leader.pid, .start_time = leader.start_time};
  leaders_[leader.pid] = command;
  members_[leader.pid] = {leader.start_time, command};
  if (Recent& recent = recent_[leader.pid % recent_.size()]; recent.process.pid == leader.pid) recent = {};
  on_start_(command);
  return command;
}

Lineage::Pointer Lineage::make(const Start& start) {
  forget_the_dead();
  auto command = std::make_shared<TrackedCommand>();
  command->number = ++made_;
  command->argv = start.argv;
  command->directory = start.directory;
  command->started_ns = monotonic_ns();
  return commands_[command->number] = command;
}

void Lineage::forget_the_dead() {
  if (commands_.size() + members_.size() < 2 * crowd_ + kAlwaysRemembered) return;
  std::erase_if(members_, [](const auto& member) { return !exists(member.first); });
  const auto is_over = [this](const auto& each) {
    const TrackedCommand& command = *each.second;
    const bool has_group = command.leader.pid > 0 && exists(-command.leader.pid);
    return command.ended && command.number + kAlwaysRemembered < made_ && !has_group;
  };
  std::erase_if(leaders_, is_over);
  // What a surviving process still belongs to is kept.
  std::erase_if(commands_, [&](const auto& each) { return each.second.use_count() == 1 && is_over(each); });
  crowd_ = commands_.size() + members_.size();
}

}  // namespace berm
