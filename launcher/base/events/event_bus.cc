#include "launcher/base/events/event_bus.h"

#include "policy/support/clock.h"

namespace berm {

void EventBus::publish(Event& event) {
  const std::lock_guard lock(mutex_);
  event.seq = ++published_;
  event.time_ns = unix_time_ns();
  event.turn = event.action == Act::kTurn ? ++turn_ : turn_.load();
  for (Observer* observer : observers_) observer->observe(event);
}

}  // namespace berm
