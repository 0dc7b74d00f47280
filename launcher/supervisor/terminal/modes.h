#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/supervisor/terminal/sequence.h"

namespace berm::terminal {

// The modes that a program has changed from what a shell leaves it: those of the keyboard, the mouse, pasting
// and the cursor's look.
class Modes {
 public:
  static constexpr int kCursorShown = 25;
  static constexpr int kBracketedPaste = 2004;
  static constexpr int kSynchronised = 2026;

  void set(int number, bool on);  // a private one
  void escape(std::string_view sequence);
  void command(const Csi& sequence, bool on_alternate);

  bool is_on(int number) const;
  // What gives one mode the value that the program expects.
  std::string restore(int number) const;

  // What takes all back, and what sets them again, but for kitty's flags.
  std::string undo() const;
  std::string redo() const;
  // The same for those, of which each screen has a stack of its own.
  std::string undo_flags(bool on_alternate) const;
  std::string redo_flags(bool on_alternate) const;

 private:
  std::set<int> changed_;
  bool keypad_ = false;
  int other_keys_ = 0;  // xterm's modifyOtherKeys
  int cursor_shape_ = 0;
  std::vector<int> flags_[2] = {{0}, {0}};
};

}  // namespace berm::terminal
