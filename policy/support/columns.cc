#include "policy/support/columns.h"

#include <utf8proc.h>

#include <algorithm>

namespace berm {
char32_t take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                 static_cast<utf8proc_ssize_t>(text.size()), &code);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  return size > 0 ? static_cast<char32_t>(code) : U'\ufffd';
}

size_t width_of(char32_t character) { return utf8proc_charwidth(static_cast<utf8proc_int32_t>(character)); }

size_t columns_of(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) columns += width_of(take_character(text));
  return columns;
}

size_t bytes_that_fit(std::string_view text, size_t columns) {
  size_t used = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t before = text.size() - rest.size();
    used += width_of(take_character(rest));
    if (used > columns) return before;
  }
  return text.size();
}

std::string cut_to(std::string_view text, size_t columns) {
  constexpr std::string_view kMark = "...";
  if (bytes_that_fit(text, columns) == text.size()) return std::string(text);
  if (columns < kMark.size()) return "";
  return std::string(text.substr(0, bytes_that_fit(text, columns - kMark.size()))).append(kMark);
}

std::string padded(std::string_view text, size_t columns) {
  return std::string(text).append(columns - std::min(columns, columns_of(text)), ' ');
}

}  // namespace berm
