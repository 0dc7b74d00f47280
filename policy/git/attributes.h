#pragma once

#include <string_view>

#include "policy/git/config.h"
#include "policy/git/layout.h"

namespace berm {

// Whether git turns CRLF into LF when it stores the text file at this real path, by core.autocrlf and
// gitattributes(5). Of the macros, only `binary` is known.
bool normalises_line_ends(const GitLayout& layout, const GitConfig& config, std::string_view path);

}  // namespace berm
