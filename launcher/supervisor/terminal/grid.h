#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launcher/supervisor/terminal/pen.h"

namespace berm::terminal {

// The cells of a screen. Ranges leave out their end, and lie within the grid.
class Grid {
 public:
  size_t rows() const { return rows_.size(); }
  size_t columns() const { return columns_; }

  // Drops `from_top` rows first, and then whatever does not fit.
  void resize(size_t rows, size_t columns, size_t from_top);

  void put(size_t row, size_t column, char32_t character, size_t width, const Pen& pen);
  // Adds a character of no width to the one before `column`.
  void combine(size_t row, size_t column, char32_t character);

  // In these, cells that become empty take the pen's background.
  void erase(size_t row, size_t from, size_t to, const Pen& pen);
  void erase_rows(size_t from, size_t to, const Pen& pen);
  // Moves the rest of a row to the right, or to the left if `by` is negative.
  void shift(size_t row, size_t column, int by, const Pen& pen);
  // Moves rows up, or down if `by` is negative.
  void scroll(size_t from, size_t to, int by, const Pen& pen);

  // What draws all cells on an empty screen, starting and ending with a plain pen.
  std::string paint() const;
  // The same for the character that ends a row, which leaves the cursor about to wrap.
  std::string paint_last(size_t row) const;

 private:
  struct Cell {
    std::string text;  // "" if nothing was written
    Pen pen;
    bool is_second_half = false;
  };
  using Row = std::vector<Cell>;  // no longer than its content needs

  static void cut_at(Row& row, size_t column);
  std::string paint(size_t row, size_t from) const;

  std::vector<Row> rows_;
  size_t columns_ = 0;
};

}  // namespace berm::terminal
