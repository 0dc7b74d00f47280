#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace berm {

// GitIndex::tracks by bisection of the open file, which reads a few pages of it whatever its size. Nothing if
// only a whole read can tell: for version 4, a split or sparse index, or one that looks damaged.
std::optional<bool> search_index(int fd, size_t hash_size, std::string_view path);

}  // namespace berm
