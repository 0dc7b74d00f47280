#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/supervisor/terminal/modes.h"
#include "launcher/supervisor/terminal/screen.h"

namespace berm::terminal {

// The state that a program's output has put the terminal in, and the ways out of it and back.
class Display {
 public:
  explicit Display(Size size) : screen_(size) {}

  // Returns the bytes to send on. They are the program's own, but half a character or sequence waits for its
  // other half, so that berm can speak at any moment.
  std::string pass(std::string_view output);
  const std::string& kept_back() const { return kept_back_; }
  void resize(Size size) { screen_.resize(size); }

  // Whether this is a good moment for cover(): no frame or string is half sent.
  bool is_at_rest() const;

  // What gives berm the whole screen, and what gives it back. Nothing may pass in between.
  std::string cover() const;
  std::string uncover() const;
  // In place of uncover(), where undo() follows at once.
  std::string drop_cover() const;

  // What takes back all that the program has left set, and what sets it again. Mostly "".
  std::string undo() const;
  std::string redo() const;

  // How often the program has asked for the terminal's status (DSR 5), and for its answerback (ENQ).
  uint64_t status_queries() const { return status_queries_; }
  uint64_t answerback_queries() const { return answerback_queries_; }

 private:
  size_t follow(std::string_view bytes);
  size_t follow_string(std::string_view bytes);
  void command(const Csi& sequence);
  std::string reopen_string() const;

  Screen screen_;
  Modes modes_;
  std::string kept_back_;
  std::string string_;  // the one that is being sent, from its ESC
  uint64_t status_queries_ = 0;
  uint64_t answerback_queries_ = 0;
};

}  // namespace berm::terminal
