#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "launcher/base/events/event.h"

namespace berm {

class Observer {
 public:
  virtual ~Observer() = default;
  // Every event, one at a time and in order, under a lock: be quick, and publish nothing from here.
  virtual void observe(const Event& event) = 0;
};

// Puts a run's events in one order. Any thread of the supervisor.
class EventBus {
 public:
  // Before the first event.
  void add(Observer& observer) { observers_.push_back(&observer); }

  // Gives the event its number, time and turn, and shows it to every observer.
  void publish(Event& event);
  void publish(Event&& event) { publish(event); }

  // Of the latest event.
  uint64_t seq() const { return published_; }
  uint64_t turn() const { return turn_; }

 private:
  std::vector<Observer*> observers_;
  std::mutex mutex_;
  std::atomic<uint64_t> published_ = 0;
  std::atomic<uint64_t> turn_ = 0;
};

}  // namespace berm
