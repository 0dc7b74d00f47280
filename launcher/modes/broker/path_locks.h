#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>

#include "launcher/gate/request.h"

namespace berm {

// Keeps a change's paths as they were decided on until it has been made, however long it is held or has to
// copy. Changes conflict only where one's path is, or lies beneath, the other's.
class PathLocks {
  using Paths = std::array<std::string, 2>;

 public:
  class Lock {
   public:
    // `second` may be empty. Waits, unless the caller gives up.
    Lock(PathLocks& locks, const std::string& first, const std::string& second, Caller& caller);
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

    explicit operator bool() const { return held_; }
    bool holds(const std::string& first, const std::string& second) const {
      return (*entry_)[0] == first && (*entry_)[1] == second;
    }

   private:
    PathLocks& locks_;
    std::list<Paths>::iterator entry_;
    bool held_ = false;
  };

  // Grows with every change that ends. If it has not since paths were resolved, they still hold.
  uint64_t generation() const { return generation_; }

 private:
  bool conflicts(const Paths& wanted) const;

  std::mutex mutex_;
  std::condition_variable released_;
  std::list<Paths> held_;
  std::atomic<uint64_t> generation_ = 0;
};

}  // namespace berm
