#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>

#include "policy/engine/hash.h"

namespace berm {

// Files that the broker has found to be neither scripts nor Linkage::kForeign, so that nobody need read their
// first bytes at every exec. The key holds the time of change, which only a write through a mapping can leave
// as it was. One entry may push out another.
struct PlainPrograms {
  static uint64_t key_of(const struct stat& file) {
    return mix(mix(file.st_dev, file.st_ino), mix(file.st_ctim.tv_sec, file.st_ctim.tv_nsec)) | kInUse;
  }
  static size_t place_of(uint64_t key) { return key % kPlaces; }

  bool holds(uint64_t key) const { return __atomic_load_n(&keys[place_of(key)], __ATOMIC_RELAXED) == key; }
  void add(uint64_t key) { __atomic_store_n(&keys[place_of(key)], key, __ATOMIC_RELAXED); }

  static constexpr uint64_t kInUse = uint64_t{1} << 63;
  static constexpr size_t kPlaces = 256;
  uint64_t keys[kPlaces] = {};
};

}  // namespace berm
