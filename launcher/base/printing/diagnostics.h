#pragma once

// berm's own lines on stderr, each starting with "berm: ". The text must already be escaped.
// BERM_LOG=debug adds the debug lines.

#include <string_view>

namespace berm {

void log_error(std::string_view text);
void log_warning(std::string_view text);
void log_note(std::string_view text);
void log_debug(std::string_view text);

}  // namespace berm
