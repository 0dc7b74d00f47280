#pragma once

// How the loader words what is wrong with a policy.

#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// "berm.yaml:7:3: `text`". The text must already be escaped.
std::string complaint(const Origin& origin, const std::string& text);
[[noreturn]] void fail_at(const Origin& origin, const std::string& text);

// Escaped, in double quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// The candidate that `word` is most likely a misspelling of, or "".
std::string closest_word(std::string_view word, const std::vector<std::string>& candidates);

// `; did you mean "x"?`, or else a list of the candidates.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace berm
