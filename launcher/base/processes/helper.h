#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// A program that the supervisor runs for itself, outside the cage: in a session of its own, with no
// terminal. Neither it nor its descendants count as part of the run. Destroying the object kills its
// process group if it is still running.
class Helper {
 public:
  struct Options {
    std::string input;  // its stdin
    std::string directory = "/";
    std::optional<std::vector<std::string>> environment;  // else the supervisor's
    int input_descriptor = -1;                            // its stdin, in place of `input`
    int output_descriptor = -1;                           // its stdout, which is then not kept
    int error_descriptor = -1;
  };

  // argv[0] is a path; PATH is not searched. Throws Error if no process can be made.
  Helper(const std::vector<std::string>& argv, const Options& options);

  // Its exit code (128 + signal; 127 if it could not start), or nothing if it still runs after `timeout_ns`.
  std::optional<int> wait(uint64_t timeout_ns);

  // What it has written to stdout so far.
  std::string output() const;

 private:
  Fd channel_;
  Fd output_;
  std::optional<int> exit_code_;
};

// Whether this child of the supervisor holds a Helper.
bool is_helper(pid_t pid);
bool has_helpers();
// For a child that the supervisor has forked for itself in another way.
void remember_helper(pid_t pid);
// For whoever reaps a child of the supervisor.
void forget_helper(pid_t pid);

// Pointers for execve, valid while `words` is.
std::vector<char*> c_strings(const std::vector<std::string>& words);

// The exit code that a shell would give for a wait status.
int exit_code_of(int wait_status);

}  // namespace berm
