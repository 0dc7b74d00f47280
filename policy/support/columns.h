#pragma once

// Text as a terminal lays it out. It should be escaped() first: a control character or an invalid byte has no
// width of its own.

#include <cstddef>
#include <string>
#include <string_view>

namespace berm {

// Takes the first character off a text. An invalid byte gives U+FFFD.
char32_t take_character(std::string_view& text);

// In columns: 0, 1 or 2.
size_t width_of(char32_t character);
size_t columns_of(std::string_view text);

// How many bytes of `text` fit. A letter is never parted from its accents.
size_t bytes_that_fit(std::string_view text, size_t columns);

// `text` in at most `columns`, ending in "..." if anything was cut.
std::string cut_to(std::string_view text, size_t columns);

// `text` in at least `columns`, with spaces after it.
std::string padded(std::string_view text, size_t columns);

}  // namespace berm
