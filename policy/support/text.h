#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

// Any bytes as valid UTF-8 on one line, safe for a terminal. Control characters, invalid bytes and
// direction overrides become \n, \t, \r or \xNN, and a backslash is doubled.
std::string escaped(std::string_view bytes);

// The inverse of escaped().
std::string unescaped(std::string_view text);

// A command line for people: escaped, with arguments quoted where a shell would need it.
std::string shell_words(const std::vector<std::string>& words);

std::vector<std::string> split(std::string_view text, char separator);
// Removes the text up to the first separator, and that too, and returns it.
std::string_view take_until(std::string_view& text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "1 file", "3 files".
std::string counted(uint64_t count, std::string_view noun);

// The value of an environment variable, or "".
std::string environment_value(const char* name);

}  // namespace berm
