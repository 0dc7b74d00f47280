#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "launcher/modes/confine/cage.h"
#include "launcher/supervisor/parent.h"
#include "launcher/supervisor/terminal/session.h"
#include "policy/support/fd.h"

namespace berm {

// The process that becomes the program. It confines itself, then waits to be released. If anything fails, it
// says why and exits with 125, 126 or 127.
class Child {
 public:
  struct Options {
    std::string program;  // the file, or "" if none was found
    const std::vector<std::string>& command;
    const std::vector<std::string>& environment;
    uint64_t max_file_size = kUnlimited;
    std::function<void()> prepare;            // in the child, before it is confined; may throw
    terminal::PtySession* session = nullptr;  // that it is to be the job of
  };

  // `cage` is null in preload mode. Throws Error.
  Child(const Options& options, const Parent& parent, const Cage* cage);

  pid_t pid() const { return pid_; }

  // The seccomp listener, or nothing if the child failed. Throws Error.
  Fd take_listener();

  // Lets it exec, or has it fail as if the exec had, with `error`.
  void release(int error);

 private:
  pid_t pid_ = 0;
  Fd channel_;
};

}  // namespace berm
