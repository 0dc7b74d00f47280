#include "launcher/base/processes/command_tracker.h"

#include <algorithm>

#include "policy/support/clock.h"

namespace berm {
namespace {

// The supervisor's descriptors are not all to be spent on a run that starts thousands of sessions.
constexpr size_t kMaxWatched = 256;
// What the child of a failed spawn exits with.
constexpr int kExitNotStarted = 127;

uint64_t number_of(const Lineage::Pointer& command) { return command ? command->number : 0; }

CommandEnd end_of(TrackedCommand& command) {
  std::optional<int> exit_code = command.leader.exit_code();
  if (!exit_code) exit_code = command.reported_exit_code;
  command.ended = true;
  command.leader.pidfd.reset();
  return {.command = static_cast<const Command&>(command),
          .leader = command.leader.pid,
          .exit_code = exit_code,
          .files = command.footprint.files(),
          .duration_ns = monotonic_ns() - command.started_ns};
}

}  // namespace

CommandTracker::CommandTracker() : exits_([this] { notice_ends(); }) {}

CommandTracker::~CommandTracker() { exits_.stop(); }

void CommandTracker::start(pid_t program) {
  const std::lock_guard lock(mutex_);
  lineage_.emplace(program, [this](const Lineage::Pointer& command) { watch(command); });
}

void CommandTracker::stop() {
  exits_.stop();
  notice_ends();
}

uint64_t CommandTracker::command_of(pid_t pid) {
  const std::lock_guard lock(mutex_);
  return lineage_ ? number_of(lineage_->of(pid)) : 0;
}

uint64_t CommandTracker::command_of_exec(pid_t pid, const std::vector<std::string>& argv,
                                         const std::string& directory) {
  const std::lock_guard lock(mutex_);
  return number_of(lineage_->of_exec(pid, argv, directory));
}

uint64_t CommandTracker::command_of_spawn(pid_t pid, pid_t tid, const std::vector<std::string>& argv,
                                          const std::string& directory) {
  const std::lock_guard lock(mutex_);
  return number_of(lineage_->of_spawn(pid, tid, argv, directory));
}

void CommandTracker::note_spawned(pid_t tid, pid_t child) {
  const std::lock_guard lock(mutex_);
  lineage_->finish_spawn(tid, child);
}

void CommandTracker::note_refused_exec(uint64_t number) {
  const std::lock_guard lock(mutex_);
  if (lineage_->cancel_spawn(number)) lineage_->find(number)->reported_exit_code = kExitNotStarted;
}

void CommandTracker::note_exit_code(pid_t pid, int exit_code) {
  const std::lock_guard lock(mutex_);
  if (!lineage_) return;
  if (!lineage_->led_by(pid)) lineage_->of(pid);  // this may be the first that is heard of a leader
  const Lineage::Pointer command = lineage_->led_by(pid);
  if (command && !command->ended) command->reported_exit_code = exit_code;
}

std::shared_ptr<const Command> CommandTracker::find(uint64_t number) {
  const std::lock_guard lock(mutex_);
  return lineage_->find(number);
}

Footprint::Reach CommandTracker::reserve(uint64_t change, const Action& action, uint64_t max_depth,
                                         uint16_t epoch) {
  const std::lock_guard lock(mutex_);
  const Lineage::Pointer command = lineage_->find(action.command);
  return command ? command->footprint.reserve(change, action, max_depth, epoch) : Footprint::Reach();
}

void CommandTracker::settle(uint64_t change, const Action& action, bool happened) {
  const std::lock_guard lock(mutex_);
  if (const auto command = lineage_->find(action.command))
    command->footprint.settle(change, action, happened);
}

void CommandTracker::notice_ends() {
  const std::lock_guard lock(listeners_mutex_);
  for (const CommandEnd& end : take_ends()) {
    for (const Listener& listener : listeners_) listener(end);
  }
}

void CommandTracker::watch(const Lineage::Pointer& command) {
  ProcessHandle& leader = command->leader;
  if (leader.pid > 0 && watched_ < kMaxWatched) leader.pidfd = open_pidfd(leader.pid);
  if (leader.pidfd && exits_.add(leader.pidfd.get(), command->number)) {
    ++watched_;
  } else {
    leader.pidfd.reset();
    unwatched_.push_back(command);
  }
}

std::vector<CommandEnd> CommandTracker::take_ends() {
  const std::lock_guard lock(mutex_);
  std::vector<CommandEnd> ends;
  for (const Lineage::Pointer& command : unwatched_) {
    if (!command->leader.running()) ends.push_back(end_of(*command));
  }
  std::erase_if(unwatched_, [](const Lineage::Pointer& command) { return command->ended; });
  if (watched_ == 0) return ends;
  for (const uint64_t number : exits_.take_ended()) {
    ends.push_back(end_of(*lineage_->find(number)));
    --watched_;
  }
  return ends;
}

}  // namespace berm
