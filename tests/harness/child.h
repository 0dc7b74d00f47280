#pragma once

// A process that a test has started. Every wait has a deadline, and missing it fails the test.

#include <sys/types.h>

#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/fd.h"

namespace berm::test {

using Words = std::vector<std::string>;

inline constexpr int kDeadlineSeconds = 60;

struct Result {
  int exit_code = -1;  // 128 + signal if it was killed, as a shell reports it
  int signal = 0;      // what killed it, or 0
  std::string out;     // on a terminal, everything that was shown
  std::string err;

  // Standard output without the line ends.
  Words lines() const;

  // Those lines joined by spaces. For the driver, an answer per call: "ok ok EDQUOT".
  std::string answers() const;

  // The lines of standard error that begin "berm: refused", but for the summary's count of them.
  Words refusals() const;
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

class Child {
 public:
  struct Launch {
    std::string program;  // a path
    Words arguments;      // from argv[0]
    Words environment;
    std::string directory;
    uid_t user;             // also its group, unless it is the current user
    bool terminal = false;  // a new 24x80 pty is its controlling terminal and all three streams
  };

  // Starts it in a session of its own, with default signal handling, umask 022 and no other descriptor.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Kills it and its descendants if it still runs.
  ~Child();

  pid_t pid() const { return pid_; }

  // Writes to its standard input, or types on its terminal ("\x03" is Ctrl-C).
  void feed(std::string_view bytes);
  void signal(int number) const;
  void resize_terminal(int rows, int columns) const;

  // Each waits until the text appears after that of the previous wait on the same stream.
  bool wait_for_output(std::string_view text);
  bool wait_for_error(std::string_view text);

  // Polls `condition` while collecting output. Gives up early if the process ends without meeting it.
  bool wait_until(const std::function<bool()>& condition);

  // What it has printed so far.
  const Result& so_far();
  bool running();

  // Closes its standard input, unless that is a terminal, and waits for it to end.
  Result finish(int deadline_seconds = kDeadlineSeconds);

 private:
  bool await(const std::function<bool()>& condition, std::string_view what, int seconds = kDeadlineSeconds);
  bool wait_for_text(const std::string& stream, size_t& seen, std::string_view text);
  void pump(int milliseconds);
  void kill_tree();

  std::string description_;
  pid_t pid_ = -1;
  bool ended_ = false;
  Fd pidfd_;
  Fd terminal_;
  Fd in_, out_, err_;
  std::string unsent_;
  size_t seen_out_ = 0, seen_err_ = 0;
  Result result_;
};

// Polls `condition`. If the deadline passes, fails the test and returns false.
bool wait_until(const std::function<bool()>& condition);

// The letter that ps shows for a process ('S', 'T', 'Z'), or 0 if there is none.
char process_state(pid_t pid);

// Waits until every thread of a process is blocked in the kernel. To know in which call, have it print just
// before.
bool wait_until_blocked(pid_t pid);

// Whether a process exists and is not a zombie.
bool is_alive(pid_t pid);

}  // namespace berm::test
