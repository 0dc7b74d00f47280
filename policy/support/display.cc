#include "policy/support/display.h"

#include <cstdio>

namespace berm {

std::string size_text(uint64_t bytes) {
  if (bytes < 1000) return std::to_string(bytes) + " B";
  constexpr const char* kUnits[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
  double value = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; value >= 999.95; ++unit) value /= 1000;
  char text[32];
  snprintf(text, sizeof text, "%.1f %s", value, kUnits[unit]);
  return text;
}

std::string dollars_text(double dollars) {
  char text[48];
  snprintf(text, sizeof text, "$%.*f", dollars > 0 && dollars < 0.1 ? 4 : 2, dollars);
  return text;
}

std::string clipped(std::string text, size_t longest) {
  if (text.size() <= longest) return text;
  while (longest > 0 && (text[longest] & 0xc0) == 0x80) --longest;
  return text.substr(0, longest) + "...";
}

}  // namespace berm
