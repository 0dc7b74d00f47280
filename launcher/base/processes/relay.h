#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace berm {

// Runs a serving loop on one thread at a time, which is the fastest way to serve short calls. A call that
// has to wait announces it with about_to_block(); another thread then takes over the loop, so the call is
// written as plain blocking code and holds up nobody else.
class Relay {
 public:
  // `serve_one` takes one request and answers it. It returns false to end the loop.
  explicit Relay(std::function<bool()> serve_one);
  // Waits for the loop to end and for the calls that are still blocked.
  ~Relay();

  // Call before anything that may take more than about a millisecond. Does nothing on other threads.
  static void about_to_block();

 private:
  void work();
  void pass_on();

  std::function<bool()> serve_one_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> threads_;
  int idle_ = 0;
  bool led_ = false;
  bool ended_ = false;
};

}  // namespace berm
