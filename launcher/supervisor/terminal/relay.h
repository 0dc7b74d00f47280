#pragma once

#include <sys/types.h>

#include <mutex>
#include <thread>

#include "launcher/supervisor/terminal/real_terminal.h"
#include "launcher/supervisor/terminal/session.h"
#include "launcher/supervisor/terminal/switchboard.h"

namespace berm::terminal {

// Stands between the program and the real terminal in an attended run. One thread of its own moves the bytes.
// All but wake() is for the main thread, which must have every signal blocked.
class Relay {
 public:
  // Needs RealTerminal::is_there(). Throws Error.
  Relay(Controls& controls, Switchboard::Options options);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { finish(); }

  PtySession& session() { return session_; }

  // Once the program's process exists. From here on, berm's own stderr goes through the pty too.
  void start();

  // Any thread: an action has been held.
  void wake() const;
  // On SIGWINCH and SIGCONT.
  void look_at_terminal();
  // Before berm stops with the program.
  void step_back();
  // When the program has ended: what is typed from now on is for the shell.
  void program_ended();
  // Shows all that is left, and gives the terminal back.
  void finish();

 private:
  void relay();
  void follow_foreground();
  void follow_size();
  void read_terminal();
  bool read_program();
  void write_both();
  void drain();
  void hang_up();

  RealTerminal real_;
  PtySession session_;
  Fd wake_;
  Fd own_stderr_;
  std::thread thread_;

  std::mutex mutex_;  // for all below, and for the real terminal's settings
  Fd master_;
  Switchboard board_;
  bool size_is_stale_ = false;
  bool stepped_back_ = false;
  bool reads_ = true;
  bool ending_ = false;
};

}  // namespace berm::terminal
