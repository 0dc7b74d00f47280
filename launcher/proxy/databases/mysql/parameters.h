#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace berm::mysql {

// The parameters of one prepared statement.
struct Parameters {
  // Those of a COM_STMT_EXECUTE, as literals. One that was sent apart is something that fails to parse.
  // Throws Hangup.
  std::vector<std::string> literals(std::string_view payload, bool backslash_escapes);

  size_t count = 0;
  std::string types;  // two bytes each; a client sends them only when they change
  std::set<size_t> sent_apart;
};

}  // namespace berm::mysql
