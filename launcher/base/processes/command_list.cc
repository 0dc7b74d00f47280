#include "launcher/base/processes/command_list.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "policy/support/clock.h"

namespace berm {

CommandList::Pointer CommandList::add(std::vector<std::string> argv, std::string directory) {
  forget_the_old();
  auto command = std::make_shared<TrackedCommand>();
  command->number = ++made_;
  command->argv = std::move(argv);
  command->directory = std::move(directory);
  command->started_ns = monotonic_ns();
  return by_number_[made_] = command;
}

void CommandList::set_leader(const Pointer& command, pid_t pid, uint64_t start_time) {
  command->leader = pid;
  command->leader_start_time = start_time;
  by_leader_[pid] = command->number;
}

void CommandList::reuse(pid_t pid, uint64_t start_time) {
  if (const Pointer command = led_by(pid); command && command->leader_start_time != start_time)
    by_leader_.erase(pid);
}

void CommandList::end(TrackedCommand& command, std::optional<int> exit_code) {
  if (std::exchange(command.ended, true)) return;
  ends_.push_back({.command = static_cast<const Command&>(command),
                   .leader = command.leader,
                   .exit_code = exit_code ? exit_code : command.reported_exit_code,
                   .duration_ns = monotonic_ns() - command.started_ns});
}

CommandList::Pointer CommandList::find(uint64_t number) const {
  const auto found = by_number_.find(number);
  return found != by_number_.end() ? found->second : nullptr;
}

CommandList::Pointer CommandList::led_by(pid_t pid) const {
  const auto found = by_leader_.find(pid);
  return found != by_leader_.end() ? find(found->second) : nullptr;
}

// A process that lost its parent before it was first seen still has the leader's process group, if the
// leader made one, and the leader's arguments if it is a subshell.
CommandList::Pointer CommandList::of_orphan(const ProcessInfo& orphan) const {
  if (Pointer command = orphan.group != orphan.pid ? led_by(orphan.group) : nullptr) return command;
  const std::vector<std::string> argv = process_arguments(orphan.pid);
  const auto same = std::find_if(by_number_.rbegin(), by_number_.rend(),
                                 [&argv](const auto& each) { return each.second->argv == argv; });
  return same != by_number_.rend() ? same->second : nullptr;
}

void CommandList::forget_the_old() {
  constexpr size_t kAlwaysRemembered = 128;
  if (by_number_.size() < 2 * last_kept_ + kAlwaysRemembered) return;
  // What a surviving process belongs to is kept, whether or not that process has been seen.
  std::erase_if(by_number_, [this](const auto& each) {
    const TrackedCommand& command = *each.second;
    if (!command.ended || each.second.use_count() > 1 || command.number + kAlwaysRemembered >= made_)
      return false;
    return command.leader == 0 || (kill(-command.leader, 0) != 0 && errno != EPERM);
  });
  std::erase_if(by_leader_, [this](const auto& each) { return !by_number_.contains(each.second); });
  last_kept_ = by_number_.size();
}

}  // namespace berm
