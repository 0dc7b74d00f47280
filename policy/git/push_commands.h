#pragma once

// The list of updates with which a client begins a push. See gitprotocol-pack(5).

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

struct RefUpdate {
  std::string ref;
  std::string old_id;  // in hexadecimal; all zeros for none
  std::string new_id;

  // A server takes zeros for both as an order to delete whatever is there.
  bool creates() const { return !deletes() && old_id.find_first_not_of('0') == std::string::npos; }
  bool deletes() const { return new_id.find_first_not_of('0') == std::string::npos; }
};

// Nothing until `bytes` hold the whole list. Throws Error if it is malformed, or longer than 16 MB.
std::optional<std::vector<RefUpdate>> read_push_commands(std::string_view bytes);

}  // namespace berm
