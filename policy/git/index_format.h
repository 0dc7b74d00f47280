#pragma once

// The layout of git's index, as gitformat-index(5) gives it.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace berm::index_format {

inline constexpr size_t kHeaderSize = 12;
inline constexpr size_t kExtensionHeaderSize = 8;
// An entry starts with 32-bit numbers: seconds and nanoseconds for each time, and the low bits of the rest.
inline constexpr size_t kChangeTimeOffset = 0;
inline constexpr size_t kWriteTimeOffset = 8;
inline constexpr size_t kInodeOffset = 20;
inline constexpr size_t kModeOffset = 24;
inline constexpr size_t kSizeOffset = 36;
inline constexpr size_t kStatSize = 40;  // of an entry; its hash, flags and name follow
inline constexpr uint32_t kHasMoreFlags = 0x4000;
inline constexpr uint32_t kStage = 0x3000;        // not 0 in a conflict
inline constexpr uint32_t kIntentToAdd = 0x2000;  // in the further flags
inline constexpr uint32_t kNameLength = 0xfff;    // in the flags; longer names have all of it set

inline uint32_t big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

// Before version 4, one to eight NULs follow a name.
constexpr size_t padded_entry_size(size_t before_name, size_t name) {
  return (before_name + name + 8) & ~size_t{7};
}

}  // namespace berm::index_format
