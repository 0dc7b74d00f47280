#include "launcher/gate/admission.h"

#include <algorithm>

namespace berm {

Ruling Admission::admit(uint64_t delay_ns) {
  Ruling ruling = Gate::shielded([&] { return check(delay_ns); });
  admitted_ = ruling.error == 0;
  if (admitted_) return ruling;
  tree_.reset();
  event_.error = ruling.error;
  tell_guards();
  return ruling;
}

Ruling Admission::check(uint64_t delay_ns) {
  const Action& action = change.action;
  if (splits_links(action) && !gate_.observes()) return {.error = EXDEV};
  event_ = gate_.event_for(action, change.caller);
  Ruling ruling = gate_.wait_out(event_, action.op, change.caller, delay_ns);
  if (ruling.error == 0 && moves_directory(action))
    ruling = tree_.emplace(gate_, action, change.caller, gate_.options_.started_ns).check();
  return ruling.error == 0 && is_recorded(action) ? gate_.review_change(change, event_) : ruling;
}

void Admission::finish(int error) {
  if (!std::exchange(admitted_, false)) return;
  if (tree_ && error == 0) tree_->keep();
  tree_.reset();
  if (!is_recorded(change.action)) return;
  event_.error = error;
  event_.reversible = change.reversible;
  gate_.events_.publish(event_);
  tell_guards();
}

void Admission::lose_track() {
  if (tree_) tree_->leave_spent();
}

void Admission::tell_guards() {
  if (event_.error == EXDEV) gate_.note_crossing(change.action);
  if (change.id == 0) return;  // it never came to a review
  std::for_each(gate_.guards_.rbegin(), gate_.guards_.rend(),
                [this](Guard* guard) { guard->finished(change, event_); });
}

}  // namespace berm
