#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berm {

std::string base64(std::string_view bytes);
// With or without its padding.
std::optional<std::string> from_base64(std::string_view text);

// As in a URL: all but letters, digits and "-._~".
std::string percent_encoded(std::string_view bytes);
// A "%" that two hexadecimal digits do not follow stands for itself.
std::string percent_decoded(std::string_view text);

// Of ASCII letters.
std::string lower_case(std::string text);

// With every `from`, which is not empty, turned into `to`.
std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace berm
