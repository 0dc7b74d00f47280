#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string_view>
#include <thread>

#include "launcher/base/runs/runs.h"
#include "policy/support/fd.h"

namespace berm {

inline constexpr const char* kEventsSocket = "events";

// The socket `events` in a run's directory, which sends whoever connects from outside every event as JSON.
// Each subscriber is fed from the database at its own pace, so a slow one neither holds up the run nor loses
// anything while the run lasts. For one thread at a time.
class EventStream {
 public:
  // Throws Error.
  explicit EventStream(const RunRecord& run);
  // Gives the subscribers up to a second to catch up.
  ~EventStream();

  // Call accept() when this is readable.
  int listener() const { return listener_.get(); }
  void accept();
  // The database has more.
  void announce();

 private:
  struct Subscriber {
    std::thread thread;
    std::atomic<bool> done = false;
  };

  void feed(int connection);
  bool send_all(int connection, std::string_view bytes) const;

  const RunRecord& run_;
  Fd listener_;
  std::list<Subscriber> subscribers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t announcements_ = 0;
  std::atomic<uint64_t> deadline_ = UINT64_MAX;
};

}  // namespace berm
