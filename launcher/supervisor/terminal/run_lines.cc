#include "launcher/supervisor/terminal/run_lines.h"

namespace berm {

std::string gauge_text(const Gauge& gauge) {
  constexpr uint64_t kCells = 10;
  const uint64_t used = gauge.used.value_or(0);
  const uint64_t full = used >= gauge.limit ? kCells : used * kCells / gauge.limit;
  return std::string("  ") + unit_of(gauge.key) + " [" + std::string(full, '#') +
         std::string(kCells - full, '.') + "] " + std::to_string(used) + "/" + std::to_string(gauge.limit);
}

Lines fitted_request(const std::string& heading, const Request& request, Size room) {
  Lines lines;
  for (size_t paths = room.rows;; --paths) {
    lines = {{heading, Style::kStrong}};
    Style style = Style::kAlert;
    for (const std::string& text : request_lines(request, paths)) {
      fold({text, style}, room.columns, lines);
      style = Style::kPlain;
    }
    if (lines.size() <= room.rows || paths <= 1) break;
  }
  if (lines.size() > room.rows && room.rows > 0) {
    lines.resize(room.rows);
    lines.back() = {"  (cut short; `berm approvals` shows it whole)", Style::kAlert};
  }
  return lines;
}

}  // namespace berm
