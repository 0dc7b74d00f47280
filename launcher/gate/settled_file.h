#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace berm {

// For a guard that judges a file by its content as it is renamed into place: up to `limit` bytes of a regular
// file that has one name, and that nobody has open for writing. It may wait half a second.
std::optional<std::string> read_settled_file(const std::string& path, size_t limit);

}  // namespace berm
