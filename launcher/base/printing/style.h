#pragma once

#include <string>
#include <string_view>

namespace berm {

struct ListingStyle {
  bool json = false;
  bool colour = false;

  // `code` is a terminal's, like "31" for red.
  std::string painted(const char* code, std::string_view text) const {
    return colour ? std::string("\033[").append(code).append("m").append(text).append("\033[0m")
                  : std::string(text);
  }
};

}  // namespace berm
