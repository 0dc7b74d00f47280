#pragma once

#include <string>

#include "tests/harness/sandbox.h"

namespace berm::test {

// A tmux of the test's own, with one window of 80 by 24. It is a whole terminal: it keeps a screen, answers
// queries and encodes keys.
class Tmux {
 public:
  Tmux(const Sandbox& sandbox, const Words& command);
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;
  ~Tmux();

  // The output of a tmux command.
  std::string tell(const Words& command) const;

  std::string screen() const { return tell({"capture-pane", "-p"}); }
  // All that a program could have set: the history and screen with their colours, the cursor and the modes.
  std::string state() const;

  // Fails the test, and shows the screen, if the text never appears.
  bool shows(const std::string& text) const;

  void press(const std::string& key) const { tell({"send-keys", key}); }  // by tmux's name for it
  void enter(const std::string& line) const;
  void paste(const std::string& text) const;

 private:
  const Sandbox& sandbox_;
  const Words client_;
  Child server_;
};

}  // namespace berm::test
