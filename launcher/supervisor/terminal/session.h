#pragma once

#include <sys/types.h>

#include <string>

#include "launcher/supervisor/terminal/real_terminal.h"
#include "policy/support/fd.h"

namespace berm::terminal {

// berm's pty, and the session whose foreground job the program is.
//
//   supervisor ─┬─ keeper ── anchor      the keeper leads the session, and rescues the real terminal
//               └─ program               the anchor only sits in the program's process group
//
// The kernel ignores Ctrl-Z in a group in which no member has a parent elsewhere in the session. The anchor
// is that member, so that the program can be the supervisor's own child, as it is under `berm run`.
//
// Use it on the main thread, with signals blocked.
class PtySession {
 public:
  // The pty starts with the real terminal's size and settings. Throws Error.
  explicit PtySession(const RealTerminal& real);
  PtySession(const PtySession&) = delete;
  PtySession& operator=(const PtySession&) = delete;
  ~PtySession() { dismiss_keeper(); }

  // Like fork(). In the child, the pty is the controlling terminal, and stands in for the real one in every
  // descriptor.
  pid_t fork();

  // Waits for the keeper and the anchor to end.
  void dismiss_keeper();

  Fd take_master() { return std::move(master_); }  // does not block
  int slave() const { return slave_.get(); }
  std::string path() const;  // of the slave

 private:
  void lead(int channel);
  void replace_real_terminal() const;

  const RealTerminal& real_;
  Fd master_;
  Fd slave_;
  Fd channel_;
  pid_t keeper_ = 0;
};

// Gives a terminal the size of another, in pixels too. If that is a change, the kernel signals its
// foreground.
void copy_size(int from, int to);

// In the child of an attended run with no terminal: puts /dev/tty out of its reach. It stays in berm's job.
void leave_controlling_terminal();

}  // namespace berm::terminal
