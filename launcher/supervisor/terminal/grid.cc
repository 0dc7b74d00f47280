#include "launcher/supervisor/terminal/grid.h"

#include <algorithm>
#include <cstdlib>

namespace berm::terminal {

// A wide character cannot lose one half and keep the other.
void Grid::cut_at(Row& row, size_t column) {
  if (column == 0 || column >= row.size() || !row[column].is_second_half) return;
  row[column - 1].text.clear();
  row[column].is_second_half = false;
}

void Grid::resize(size_t rows, size_t columns, size_t from_top) {
  rows_.erase(rows_.begin(), rows_.begin() + static_cast<ptrdiff_t>(from_top));
  rows_.resize(rows);
  columns_ = columns;
  for (Row& row : rows_) {
    cut_at(row, columns);
    row.resize(std::min(row.size(), columns));
  }
}

void Grid::put(size_t row, size_t column, char32_t character, size_t width, const Pen& pen) {
  Row& cells = rows_[row];
  cut_at(cells, column);
  cut_at(cells, column + width);
  if (cells.size() < column + width) cells.resize(column + width);
  cells[column] = {utf8_of(character), pen};
  if (width == 2) cells[column + 1] = {"", pen, true};
}

void Grid::combine(size_t row, size_t column, char32_t character) {
  constexpr size_t kLongest = 32;
  Row& cells = rows_[row];
  if (column == 0 || column > cells.size()) return;
  std::string& text = cells[column - (cells[column - 1].is_second_half ? 2 : 1)].text;
  if (!text.empty() && text.size() < kLongest) text += utf8_of(character);
}

void Grid::erase(size_t row, size_t from, size_t to, const Pen& pen) {
  Row& cells = rows_[row];
  cut_at(cells, from);
  cut_at(cells, to);
  if (to >= cells.size() && pen.background == Pen::Colour{}) {
    cells.resize(std::min(cells.size(), from));
    return;
  }
  cells.resize(std::max(cells.size(), to));
  for (size_t column = from; column < to; ++column) cells[column] = {"", {.background = pen.background}};
}

void Grid::erase_rows(size_t from, size_t to, const Pen& pen) {
  for (size_t row = from; row < to; ++row) erase(row, 0, columns_, pen);
}

void Grid::shift(size_t row, size_t column, int by, const Pen& pen) {
  const size_t count = std::min<size_t>(std::abs(by), columns_ - column);
  const size_t lost = by > 0 ? columns_ - count : column;
  Row& cells = rows_[row];
  cut_at(cells, column);
  erase(row, lost, lost + count, pen);
  cells.resize(columns_);
  const auto at = [&](size_t index) { return cells.begin() + static_cast<ptrdiff_t>(index); };
  std::rotate(at(column), at(by > 0 ? lost : column + count), cells.end());
}

void Grid::scroll(size_t from, size_t to, int by, const Pen& pen) {
  const size_t count = std::min<size_t>(std::abs(by), to - from);
  const size_t lost = by > 0 ? from : to - count;
  erase_rows(lost, lost + count, pen);
  const auto at = [&](size_t index) { return rows_.begin() + static_cast<ptrdiff_t>(index); };
  std::rotate(at(from), at(by > 0 ? from + count : lost), at(to));
}

std::string Grid::paint(size_t row, size_t from) const {
  const Row& cells = rows_[row];
  std::string text;
  Pen pen;
  bool in_place = false;
  for (size_t column = from; column < cells.size(); ++column) {
    const Cell& cell = cells[column];
    if (cell.is_second_half || (cell.text.empty() && cell.pen.background == Pen::Colour{})) {
      in_place = false;
      continue;
    }
    if (!in_place) text += cursor_to(row, column);
    text += cell.pen.after(pen);
    pen = cell.pen;
    text += cell.text.empty() ? " " : cell.text;
    // Terminals differ on the width of all but ASCII.
    in_place = cell.text.size() <= 1;
  }
  return text + Pen{}.after(pen);
}

std::string Grid::paint() const {
  std::string text;
  for (size_t row = 0; row < rows_.size(); ++row) text += paint(row, 0);
  return text;
}

std::string Grid::paint_last(size_t row) const {
  const bool is_wide = rows_[row].size() == columns_ && rows_[row].back().is_second_half;
  return paint(row, columns_ - (is_wide ? 2 : 1));
}

}  // namespace berm::terminal
