#pragma once

#include <termios.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/printing/lines.h"
#include "policy/support/fd.h"

namespace berm {

// The whole of the terminal on stdin and stdout, given back as it was found, also on a signal or Ctrl-Z.
class Terminal {
 public:
  // Throws Error if they are not a terminal.
  explicit Terminal(bool colour);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Lines must fit. Writes nothing if nothing changed.
  void draw(const std::vector<Line>& lines);
  void ring() const;

  // What was typed within the time, perhaps ""; nothing if the program is to end.
  std::optional<std::string> read(int milliseconds);

 private:
  void enter();
  void leave() const;

  bool colour_;
  termios original_{};
  sigset_t original_mask_{};
  Fd signals_;
  std::string drawn_;
};

}  // namespace berm
