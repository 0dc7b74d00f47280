#include "launcher/supervisor/terminal/screen.h"

#include <algorithm>

#include "policy/support/columns.h"

namespace berm::terminal {
namespace {

constexpr size_t kTabWidth = 8;

ptrdiff_t signed_of(size_t value) { return static_cast<ptrdiff_t>(value); }

}  // namespace

void Screen::resize(Size size) {
  constexpr size_t kLargest = 1000;
  const size_t rows = std::clamp<size_t>(size.rows, 1, kLargest);
  const size_t columns = std::clamp<size_t>(size.columns, 2, kLargest);
  if (rows == grid_.rows() && columns == grid_.columns()) return;
  // A terminal keeps the cursor's row in view.
  const size_t from_top = cursor_.row - std::min(cursor_.row, rows - 1);
  grid_.resize(rows, columns, from_top);
  move_to(signed_of(cursor_.row), signed_of(cursor_.column));
  top_ = 0;
  bottom_ = rows;
}

size_t Screen::column() const { return std::min(cursor_.column, grid_.columns() - 1); }

void Screen::move_to(ptrdiff_t row, ptrdiff_t column) {
  cursor_.row = std::clamp<ptrdiff_t>(row, 0, signed_of(grid_.rows()) - 1);
  cursor_.column = std::clamp<ptrdiff_t>(column, 0, signed_of(grid_.columns()) - 1);
}

// A margin stops the cursor, unless that is past it already.
void Screen::move_down(int rows) {
  const size_t least = cursor_.row >= top_ ? top_ : 0;
  const size_t most = (cursor_.row < bottom_ ? bottom_ : grid_.rows()) - 1;
  move_to(std::clamp(signed_of(cursor_.row) + rows, signed_of(least), signed_of(most)), signed_of(column()));
}

void Screen::restore(const Cursor& saved) {
  cursor_ = saved;
  move_to(signed_of(saved.row), signed_of(saved.column));
  awaits_restore_ = false;
}

void Screen::line_feed() {
  if (cursor_.row + 1 == bottom_) grid_.scroll(top_, bottom_, 1, cursor_.pen);
  move_down(1);
}

void Screen::print(char32_t character) {
  const size_t width = width_of(character);
  if (width == 0) {
    if (character > 0x9f) grid_.combine(cursor_.row, cursor_.column, character);
    return;
  }
  if (cursor_.column + width > grid_.columns()) {
    if (wraps_) line_feed();
    cursor_.column = wraps_ ? 0 : grid_.columns() - width;
  }
  if (inserts_) grid_.shift(cursor_.row, cursor_.column, static_cast<int>(width), cursor_.pen);
  Pen pen = cursor_.pen;
  pen.draws_lines = cursor_.line_sets[cursor_.shifted ? 1 : 0];
  grid_.put(cursor_.row, cursor_.column, character, width, pen);
  cursor_.column += width;
  last_ = character;
}

void Screen::text(std::string_view text) {
  while (is_alternate() && !text.empty()) print(take_character(text));
}

void Screen::control(char byte) {
  if (byte == '\x0e' || byte == '\x0f') cursor_.shifted = byte == '\x0e';
  if (!is_alternate()) return;
  if (byte == '\r') cursor_.column = 0;
  if (byte == '\n' || byte == '\v' || byte == '\f') line_feed();
  if (byte == '\b') move_to(signed_of(cursor_.row), signed_of(column()) - 1);
  if (byte == '\t' && cursor_.column < grid_.columns())
    move_to(signed_of(cursor_.row), signed_of((column() / kTabWidth + 1) * kTabWidth));
}

void Screen::escape(std::string_view sequence) {
  if (sequence == "7") {
    saved_ = cursor_;
    awaits_restore_ = true;
  } else if (sequence == "8") {
    restore(saved_);
  } else if (sequence == "D" || sequence == "E") {
    line_feed();
    if (sequence == "E") cursor_.column = 0;
  } else if (sequence == "M") {
    if (cursor_.row == top_) grid_.scroll(top_, bottom_, -1, cursor_.pen);
    move_down(-1);
  } else if (sequence == "c") {
    *this = Screen({grid_.rows(), grid_.columns()});
  } else if (sequence[0] == '(' || sequence[0] == ')') {
    cursor_.line_sets[sequence[0] - '('] = sequence[1] == '0';
  }
}

bool Screen::move(const Csi& sequence) {
  const int count = sequence.count();
  const ptrdiff_t row = signed_of(cursor_.row), at = signed_of(column()), tab = kTabWidth;
  const ptrdiff_t named_row =
      cursor_.from_margin ? std::min(signed_of(top_) + count, signed_of(bottom_)) - 1 : count - 1;
  // clang-format off
  switch (sequence.name[0]) {
    case 'A': move_down(-count); break;
    case 'B': case 'e': move_down(count); break;
    case 'C': case 'a': move_to(row, at + count); break;
    case 'D': move_to(row, at - count); break;
    case 'E': move_down(count); cursor_.column = 0; break;
    case 'F': move_down(-count); cursor_.column = 0; break;
    case 'G': case '`': move_to(row, count - 1); break;
    case 'H': case 'f': move_to(named_row, sequence.count(1) - 1); break;
    case 'I': move_to(row, (at / tab + count) * tab); break;
    case 'Z': move_to(row, ((at + tab - 1) / tab - count) * tab); break;
    case 'd': move_to(named_row, at); break;
    default: return false;
  }
  // clang-format on
  return true;
}

void Screen::edit(const Csi& sequence) {
  const char name = sequence.name[0];
  const int count = sequence.count(), part = sequence.number(0);
  const size_t row = cursor_.row, columns = grid_.columns();
  const Pen& pen = cursor_.pen;
  if ((name == 'J' || name == 'K') && part <= 2) {
    grid_.erase(row, part == 0 ? cursor_.column : 0, part == 1 ? column() + 1 : columns, pen);
    if (name == 'J' && part != 0) grid_.erase_rows(0, row, pen);
    if (name == 'J' && part != 1) grid_.erase_rows(row + 1, grid_.rows(), pen);
  } else if (name == 'X') {
    grid_.erase(row, column(), std::min(column() + count, columns), pen);
  } else if (name == '@' || name == 'P') {
    grid_.shift(row, column(), name == '@' ? count : -count, pen);
  } else if ((name == 'L' || name == 'M') && row >= top_ && row < bottom_) {
    grid_.scroll(row, bottom_, name == 'M' ? count : -count, pen);
  } else if (name == 'S' || name == 'T') {
    grid_.scroll(top_, bottom_, name == 'S' ? count : -count, pen);
  } else if (name == 'b') {
    for (size_t left = std::min<size_t>(count, columns); left > 0; --left) print(last_);
  }
}

void Screen::set_margins(size_t top, size_t bottom) {
  if (top + 1 >= bottom) return;
  top_ = top;
  bottom_ = bottom;
  move_to(cursor_.from_margin ? signed_of(top_) : 0, 0);
}

void Screen::command(const Csi& sequence) {
  const std::string& name = sequence.name;
  if (name == "m") {
    cursor_.pen.apply(sequence);
  } else if (name == "r") {
    const size_t bottom = sequence.number(1);
    set_margins(sequence.count() - 1, bottom == 0 ? grid_.rows() : std::min(bottom, grid_.rows()));
  } else if ((name == "s" || name == "u") && sequence.parameters.empty()) {
    escape(name == "s" ? "7" : "8");
  } else if ((name == "h" || name == "l") && sequence.number(0) == 4) {
    inserts_ = name == "h";
  } else if (name == "!p") {
    cursor_ = {cursor_.row, cursor_.column};
    top_ = 0;
    bottom_ = grid_.rows();
    inserts_ = false;
  } else if (is_alternate() && name.size() == 1 && !move(sequence)) {
    edit(sequence);
  }
}

void Screen::set_mode(int number, bool on) {
  if (number == 7) wraps_ = on;
  if (number == 6) {
    cursor_.from_margin = on;
    move_to(on ? signed_of(top_) : 0, 0);
  }
  if (number == 1048) escape(on ? "7" : "8");
  if ((number != 47 && number != 1047 && number != 1049) || on == is_alternate()) return;
  alternate_ = on ? number : 0;
  grid_.erase_rows(0, grid_.rows(), {});
  if (on) on_main_ = cursor_;
  if (on) move_to(0, 0);  // where it was on the main screen is not known
  if (!on && number == 1049) restore(on_main_);
}

void Screen::set_link(std::string_view osc) {
  constexpr size_t kLongest = 2100;
  const bool opens = osc.find(';', 2) < osc.size() - 1 && osc.size() <= kLongest;
  cursor_.pen.link = opens ? std::make_shared<const std::string>(osc) : nullptr;
}

// Either moves the cursor home.
std::string Screen::margins() const {
  return (has_margins() ? csi(std::to_string(top_ + 1) + ";" + std::to_string(bottom_) + "r") : "") +
         (cursor_.from_margin ? csi("?6h") : "");
}

std::string Screen::writing_state() const {
  return csi("m") + cursor_.pen.after({}) + (cursor_.line_sets[0] ? "\x1b(0" : "") +
         (cursor_.line_sets[1] ? "\x1b)0" : "") + (cursor_.shifted ? "\x0e" : "") +
         (inserts_ ? csi("4h") : "") + csi(wraps_ ? "?7h" : "?7l");
}

std::string Screen::repaint() const {
  std::string text = csi("m") + csi("2J") + csi("?7l") + grid_.paint() + csi("?7h");
  if (cursor_.column == grid_.columns() && !cursor_.from_margin)
    return text + margins() + cursor_to(cursor_.row, column()) + grid_.paint_last(cursor_.row);
  const size_t origin = cursor_.from_margin ? std::min(top_, cursor_.row) : 0;
  return text + margins() + cursor_to(cursor_.row - origin, column());
}

// It trusts nothing that was followed, since a terminal may have read the run's bytes otherwise.
std::string Screen::cover() const {
  return (is_alternate() ? "" : csi("?1049h")) + (cursor_.pen.link ? "\x1b]8;;\x1b\\" : "") + "\x1b(B\x0f" +
         csi("m") + csi("4l") + csi("?6;7;69l") + csi("r") + csi("2J");
}

std::string Screen::uncover() const {
  return (is_alternate() ? repaint() : margins() + csi("?1049l")) + writing_state();
}

std::string Screen::reset(const Cursor& cursor) {
  return (cursor.from_margin ? csi("?6l") : "") + Pen{}.after(cursor.pen) +
         (cursor.line_sets[0] ? "\x1b(B" : "") + (cursor.shifted ? "\x0f" : "");
}

std::string Screen::undo() const {
  // Leaving the alternate screen may bring back the pen that was in use before it.
  std::string text = is_alternate() ? csi("?" + std::to_string(alternate_) + "l") + reset(on_main_) : "";
  text += reset(cursor_);
  if (has_margins()) text += "\0337" + csi("r") + "\0338";
  if (inserts_) text += csi("4l");
  return wraps_ ? text : text + csi("?7h");
}

std::string Screen::redo() const {
  if (is_alternate()) return csi("?" + std::to_string(alternate_) + "h") + repaint() + writing_state();
  if (undo().empty()) return "";
  return (has_margins() ? "\0337" + margins() + "\0338" : "") + writing_state();
}

}  // namespace berm::terminal
