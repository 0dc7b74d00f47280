#pragma once

#include <cstdint>

#include "policy/engine/action.h"
#include "policy/engine/shared.h"

namespace berm::shim {

// Preload mode: keeps other processes off an action's paths from its decision to its end, so that the version
// which the journal keeps is the one that the call replaces. The rename of a directory also excludes every
// change beneath either of its names. A lock whose owner has died, or which a signal handler finds held by
// its own thread, is taken over.
class PathLock {
 public:
  // Does nothing for an action that is not recorded.
  PathLock(Mailbox& mailbox, const Action& action);
  ~PathLock();
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;

  // Whether one of the paths may have changed since Mailbox::changes had this value.
  bool changed_since(uint64_t changes) const;
  void note_change();

 private:
  void lock_for_move(const Action& action);
  void lock_for_change(const Action& action);
  void acquire(Mailbox::Stripe& stripe) const;
  void acquire_paths() const;
  void release_paths() const;
  bool holds_up(pid_t owner) const;

  Mailbox& mailbox_;
  Mailbox::Stripe* stripes_[2] = {};
  pid_t self_ = 0;
  bool moves_ = false;
};

}  // namespace berm::shim
