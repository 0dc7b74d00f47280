#pragma once

#include <sys/types.h>
#include <termios.h>

#include <atomic>
#include <string_view>

#include "policy/support/fd.h"

namespace berm::terminal {

// The person's terminal, which berm puts in raw mode while it is in the foreground. What is needed to give it
// back is in shared memory, so that a process forked from berm can do that after berm has been killed.
class RealTerminal {
 public:
  // Whether stdin, stdout or stderr is a terminal.
  static bool is_there();

  // The first of those that is one. Throws Error.
  RealTerminal();
  RealTerminal(const RealTerminal&) = delete;
  RealTerminal& operator=(const RealTerminal&) = delete;
  ~RealTerminal();

  int fd() const { return fd_.get(); }  // does not block
  bool is_same_as(int other) const;
  bool is_in_foreground() const;

  // Again after berm was stopped, when a shell may have changed the settings.
  void take();
  void give_back();
  bool is_taken() const { return shared_->taken; }

  // What rescue() writes.
  void set_farewell(std::string_view bytes);
  // In another process, once berm has died.
  void rescue() const;

 private:
  struct Shared {
    termios original, raw;
    std::atomic<bool> taken;
    std::atomic<size_t> farewell_size;
    char farewell[1024];
  };

  bool is_raw() const;

  Fd fd_;
  dev_t device_ = 0;
  Shared* shared_ = nullptr;
};

}  // namespace berm::terminal
