#pragma once

#include <string_view>

namespace berm {

// Matches a path against a pattern in the language of .gitignore: `*`, `?` and `[a-z]` stay within a name,
// a `**` between slashes spans directories, and a backslash quotes. Takes at most pattern × path steps.
bool wildmatch(std::string_view pattern, std::string_view path, bool fold_case);

}  // namespace berm
