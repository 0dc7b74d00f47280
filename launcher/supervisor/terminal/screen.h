#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "launcher/base/printing/lines.h"
#include "launcher/supervisor/terminal/grid.h"

namespace berm::terminal {

// Follows what a program draws, so that it can be drawn again. Only the alternate screen's cells are kept:
// the terminal itself keeps the main screen while berm's panel uses the other.
class Screen {
 public:
  explicit Screen(Size size) { resize(size); }

  void resize(Size size);
  void text(std::string_view text);
  void control(char byte);
  void escape(std::string_view sequence);  // without its ESC
  void command(const Csi& sequence);
  void set_mode(int number, bool on);  // a private one
  void set_link(std::string_view osc);

  bool is_alternate() const { return alternate_ != 0; }
  // Whether the main screen's cursor is saved and not yet restored. The terminal has one place for that,
  // which a visit to the alternate screen overwrites.
  bool awaits_restore() const { return awaits_restore_ && !is_alternate(); }

  // What gives berm an empty screen on which text comes out plainly, and what then brings the program's back.
  std::string cover() const;
  std::string uncover() const;

  // What leaves the terminal as a shell expects it, and what takes it from there to the program's state.
  std::string undo() const;
  std::string redo() const;

 private:
  struct Cursor {
    size_t row = 0;
    size_t column = 0;  // one past the last when the next character wraps
    Pen pen;
    bool line_sets[2] = {};  // whether G0 and G1 are the line-drawing set
    bool shifted = false;    // to G1
    bool from_margin = false;
  };

  static std::string reset(const Cursor& cursor);
  void print(char32_t character);
  void line_feed();
  void move_to(ptrdiff_t row, ptrdiff_t column);
  void move_down(int rows);
  void restore(const Cursor& saved);
  bool move(const Csi& sequence);
  void edit(const Csi& sequence);
  void set_margins(size_t top, size_t bottom);
  size_t column() const;
  bool has_margins() const { return top_ != 0 || bottom_ != grid_.rows(); }
  std::string margins() const;
  std::string writing_state() const;
  std::string repaint() const;

  Grid grid_;
  int alternate_ = 0;  // the mode that chose it
  Cursor cursor_, saved_, on_main_;
  bool awaits_restore_ = false;
  size_t top_ = 0, bottom_ = 0;  // of the rows that scroll, the latter left out
  bool wraps_ = true;
  bool inserts_ = false;
  char32_t last_ = ' ';
};

}  // namespace berm::terminal
