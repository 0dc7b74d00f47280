#include "launcher/base/printing/lines.h"

#include <sys/ioctl.h>

#include <algorithm>

#include "policy/support/columns.h"

namespace berm {
Size size_of(int terminal) {
  winsize window{};
  if (ioctl(terminal, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0) return {};
  return {window.ws_row, window.ws_col};
}

void fold(const Line& line, size_t columns, Lines& lines) {
  const std::string indent(columns >= 40 ? 12 : 0, ' ');
  std::string rest = line.text;
  for (size_t end = bytes_that_fit(rest, columns); end < rest.size() && end > 0;
       end = bytes_that_fit(rest, columns)) {
    const size_t space = rest.rfind(' ', end);
    if (space != std::string::npos && space > end / 2 && space > indent.size()) end = space;
    lines.push_back({rest.substr(0, end), line.style});
    rest.replace(0, end + (rest[end] == ' ' ? 1 : 0), indent);
  }
  lines.push_back({rest, line.style});
}

Lines fill_screen(Lines top, const Lines& bottom, Size size) {
  top.resize(size.rows - std::min(size.rows, bottom.size()));
  top.insert(top.end(), bottom.begin(), bottom.end());
  top.resize(size.rows);
  for (Line& line : top) {
    line.text = cut_to(line.text, size.columns);
    if (line.style == Style::kBar) line.text = padded(line.text, size.columns);
  }
  return top;
}

std::string frame_of(const Lines& lines, bool colour) {
  constexpr const char* kColoured[] = {"0m", "1m", "2m", "7m", "1;33m", "31m", "32m"};
  constexpr const char* kUncoloured[] = {"0m", "1m", "0m", "7m", "1m", "0m", "0m"};
  std::string frame;
  for (size_t row = 0; row < lines.size(); ++row) {
    const char* const style = (colour ? kColoured : kUncoloured)[static_cast<size_t>(lines[row].style)];
    frame.append("\x1b[").append(std::to_string(row + 1)).append(";1H\x1b[K\x1b[").append(style);
    frame.append(lines[row].text).append("\x1b[m");
  }
  return frame;
}

}  // namespace berm
