#pragma once

#include <cstdint>

#include "policy/engine/action.h"
#include "policy/engine/shared.h"

namespace berm::shim {

// Preload mode: keeps other processes off an action's paths from its decision to its end, so that the version
// which the journal keeps is the one that the call replaces. A lock whose owner has died, or which a signal
// handler finds held by its own thread, is taken over.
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
  Mailbox& mailbox_;
  Mailbox::Stripe* stripes_[2] = {};
};

}  // namespace berm::shim
