#pragma once

// Many commands have more than one name: `helm un` is `helm uninstall`, and `docker build --push` is a
// `docker push` among other things. A rule about the plain one holds for them all.

#include <optional>
#include <string_view>

#include "policy/commands/arguments.h"

namespace berm {

// The plain command that `given` amounts to, or nothing if it has no other name. `program` is a plain name.
std::optional<ParsedArguments> plain_spelling(std::string_view program, const ParsedArguments& given);

}  // namespace berm
