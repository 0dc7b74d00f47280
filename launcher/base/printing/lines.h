#pragma once

// A screenful of berm's own text, as the panel and `berm watch` show it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace berm {

enum class Style : uint8_t { kPlain, kStrong, kFaint, kBar, kAlert, kRefused, kAdded };

struct Line {
  std::string text;  // already escaped
  Style style = Style::kPlain;
};
using Lines = std::vector<Line>;

struct Size {
  size_t rows = 24;
  size_t columns = 80;
  bool operator==(const Size&) const = default;
};

// A terminal's size, or the usual one if it has none.
Size size_of(int terminal);

// Appends `line` as however many lines it needs.
void fold(const Line& line, size_t columns, Lines& lines);

// Exactly `size.rows` lines, none too wide, that end with `bottom`. `top` is cut to make room for that.
Lines fill_screen(Lines top, const Lines& bottom, Size size);

// What draws a screenful.
std::string frame_of(const Lines& lines, bool colour);

}  // namespace berm
