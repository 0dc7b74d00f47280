#include "launcher/modes/broker/path_locks.h"

#include "launcher/base/processes/relay.h"
#include "policy/support/paths.h"

namespace berm {

bool PathLocks::conflicts(const Paths& wanted) const {
  for (const Paths& paths : held_) {
    for (const std::string& theirs : paths) {
      for (const std::string& ours : wanted) {
        if (!theirs.empty() && !ours.empty() && (is_within(ours, theirs) || is_within(theirs, ours)))
          return true;
      }
    }
  }
  return false;
}

PathLocks::Lock::Lock(PathLocks& locks, const std::string& first, const std::string& second, Caller& caller)
    : locks_(locks) {
  Paths wanted{first, second};
  std::unique_lock lock(locks.mutex_);
  while (locks.conflicts(wanted)) {
    Relay::about_to_block();
    if (locks.released_.wait_for(lock, std::chrono::milliseconds(20)) == std::cv_status::timeout &&
        caller.gave_up())
      return;
  }
  entry_ = locks.held_.insert(locks.held_.end(), std::move(wanted));
  held_ = true;
}

PathLocks::Lock::~Lock() {
  if (!held_) return;
  const std::lock_guard lock(locks_.mutex_);
  ++locks_.generation_;
  locks_.held_.erase(entry_);
  locks_.released_.notify_all();
}

}  // namespace berm
