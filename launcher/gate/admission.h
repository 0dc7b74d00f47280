#pragma once

#include <optional>

#include "launcher/gate/gate.h"
#include "launcher/gate/tree_move.h"

namespace berm {

// One change on its way through the Gate: admit(), the call itself, finish(). On any other way out it gives
// back what it has reserved. One thread at a time.
class Admission {
 public:
  // `action` and `caller` must outlive this.
  Admission(Gate& gate, const Action& action, Caller& caller) : change{action, caller}, gate_(gate) {}

  // Waits out a rate, checks what a renamed directory holds, and has the guards review a recorded change.
  Ruling admit(uint64_t delay_ns);
  // `error` is 0 if the change happened.
  void finish(int error);
  // The caller died, and its call may have happened, so what was reserved stays spent.
  void lose_track();

  Change change;

 private:
  Ruling check(uint64_t delay_ns);
  void tell_guards();

  Gate& gate_;
  Event event_;
  std::optional<TreeMove> tree_;
  bool admitted_ = false;
};

}  // namespace berm
