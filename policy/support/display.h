#pragma once

// Values as people read them.

#include <cstdint>
#include <string>

namespace berm {

// "512 B", "1.5 MB".
std::string size_text(uint64_t bytes);

// "$12.50", "$0.0042".
std::string dollars_text(double dollars);

// UTF-8 text cut to at most `longest` bytes between characters, with "..." if anything was cut. To fit a
// terminal, use cut_to().
std::string clipped(std::string text, size_t longest);

}  // namespace berm
