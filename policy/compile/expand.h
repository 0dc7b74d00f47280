#pragma once

// `~`, `~user`, `$VAR`, `${VAR}` and `${VAR:-default}` in a policy's paths. `$$` is a dollar sign.

#include <string>
#include <string_view>

#include "policy/model/policy.h"

namespace berm {

struct Expansion {
  std::string text;
  // Of the first wildcard that the policy itself wrote; one in a variable's value is just a character.
  size_t wildcard = std::string::npos;
  std::string missing;  // "$NAME" or "~user", if it has no value. An empty variable has none
};

// Throws Error for bad syntax.
Expansion expand(std::string_view text, const Origin& origin);
// Throws Error also when something is missing.
std::string expand_or_fail(std::string_view text, const Origin& origin);
[[noreturn]] void fail_missing(const Expansion& expansion, std::string_view text, const Origin& origin);

// $HOME, else the account's home, else "".
std::string home_directory();

}  // namespace berm
