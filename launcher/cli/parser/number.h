#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {

// The value of an option like "--files". Throws Error.
inline uint64_t whole_number(const std::string& option, const std::string& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0)
    throw Error(option + " takes a whole number, not \"" + escaped(text) + "\"");
  return value;
}

// The same for an option that may be left out. A script whose variable is empty gets an error, and not what
// leaving it out would do.
inline std::optional<uint64_t> only_number(const std::string& option, const std::vector<std::string>& given) {
  if (given.size() > 1) throw Error("give " + option + " once");
  return given.empty() ? std::nullopt : std::optional(whole_number(option, given.front()));
}

}  // namespace berm
