#pragma once

#include <cstdint>

namespace berm {

enum class Linkage : uint8_t {
  kNative,   // glibc's loader will load the shim; also the answer when the file cannot be read
  kStatic,   // has no loader, and ignores LD_PRELOAD
  kForeign,  // has a loader that would choke on the shim: musl's, or a 32-bit one
};

// How the program at `path` is linked; for a script, its interpreter. Signal-safe.
Linkage linkage_of(int directory, const char* path);

}  // namespace berm
