#pragma once

#include <charconv>
#include <cstdint>
#include <string>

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

}  // namespace berm
