#pragma once

// What Redis's commands do to keys.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/proxy/databases/redis/resp.h"

namespace berm::redis {

struct Touch {
  enum class Kind : uint8_t {
    kMakes,  // if it is not there; otherwise adds to it
    kOverwrites,
    kDeletes,
  };

  Kind kind;
  std::string_view key;
};

// `name` is the command's, in lower case.
std::vector<Touch> touches_of(std::string_view name, const Command& command);

// What berm cannot foresee of a command other than a script, as a phrase; or "".
std::string unforeseen_in(std::string_view name, const Command& command);

// What the text of a script in Lua gives away.
enum class Script : uint8_t {
  kMakes,    // nothing worse
  kDeletes,  // perhaps the keys that it is given
  kUnreadable,
};
Script read_script(std::string_view source);
// By which EVALSHA names it.
std::string digest_of(std::string_view source);

}  // namespace berm::redis
