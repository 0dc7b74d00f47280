#pragma once

#include <optional>
#include <string_view>

namespace berm {

// The control character that a value of attended.key names, as "ctrl-]" does. Nothing for other text, and
// for those that Enter, Tab, Backspace, Esc, interrupting and suspending need.
constexpr std::optional<char> panel_key(std::string_view name) {
  constexpr std::string_view kPrefix = "ctrl-";
  constexpr std::string_view kUsable = "abdefgklnopqrstuvwxy\\]^_";
  if (name.size() != kPrefix.size() + 1 || !name.starts_with(kPrefix) ||
      kUsable.find(name.back()) == std::string_view::npos)
    return std::nullopt;
  return static_cast<char>(name.back() & 0x1f);
}

}  // namespace berm
