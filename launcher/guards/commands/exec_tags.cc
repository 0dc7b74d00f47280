#include "launcher/guards/commands/exec_tags.h"

#include <sys/stat.h>

#include <csignal>

#include "launcher/base/processes/process.h"
#include "policy/commands/reading.h"
#include "policy/support/clock.h"

namespace berm {

bool ExecTags::Entry::is_run_by(pid_t pid) const {
  struct stat status {};
  return stat(proc_path(pid, "exe").c_str(), &status) == 0 && status.st_dev == device &&
         status.st_ino == inode;
}

void ExecTags::untag(const Exec& exec) {
  if (!used_) return;
  const std::lock_guard lock(mutex_);
  if (!exec.spawns) entries_.erase(exec.caller.pid);
  std::erase_if(spawns_, [&](const Spawn& spawn) { return spawn.thread == exec.caller.tid; });
}

void ExecTags::tag(const Exec& exec, Tag tag) {
  const std::vector<std::string> script = interpreter_of(exec.real_path);
  struct stat status {};
  if (stat((script.empty() ? exec.real_path : script[0]).c_str(), &status) != 0) return;
  Entry entry{std::move(tag), status.st_dev, status.st_ino};

  const std::lock_guard lock(mutex_);
  used_ = true;
  if (entries_.size() >= prune_at_) {
    std::erase_if(entries_, [](const auto& each) { return kill(each.first, 0) != 0; });
    prune_at_ = 2 * entries_.size() + 16;
  }
  if (exec.spawns) {
    spawns_.push_back({exec.caller.pid, exec.caller.tid, monotonic_ns(), exec.argv, std::move(entry)});
  } else {
    entries_[exec.caller.pid] = std::move(entry);
  }
}

void ExecTags::spawned(const Caller& caller, pid_t child) {
  if (!used_) return;
  const std::lock_guard lock(mutex_);
  for (auto spawn = spawns_.begin(); spawn != spawns_.end(); ++spawn) {
    if (spawn->thread != caller.tid) continue;
    entries_.try_emplace(child, std::move(spawn->entry));
    spawns_.erase(spawn);
    return;
  }
}

ExecTags::Tag ExecTags::adopt(pid_t pid) {
  constexpr uint64_t kFailedAfter = 60 * kSecond;
  std::erase_if(spawns_, [](const Spawn& spawn) { return monotonic_ns() - spawn.time_ns > kFailedAfter; });
  for (const Spawn& spawn : spawns_) {
    if (!spawn.entry.is_run_by(pid)) continue;
    const auto info = process_info(pid);
    if (info && info->parent == spawn.parent && continues_command(process_arguments(pid), spawn.argv)) {
      return spawn.entry.tag;
    }
  }
  return nullptr;
}

ExecTags::Tag ExecTags::find(pid_t pid) {
  if (!used_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(pid);
  return found != entries_.end() && found->second.is_run_by(pid) ? found->second.tag : adopt(pid);
}

ExecTags::Tag ExecTags::find_inherited(pid_t pid) {
  if (!used_) return nullptr;
  const auto info = process_info(pid);
  Tag tag = info ? find(info->parent) : nullptr;
  // A child that has made an exec has a command line of its own.
  return tag && process_arguments(pid) == process_arguments(info->parent) ? tag : nullptr;
}

}  // namespace berm
