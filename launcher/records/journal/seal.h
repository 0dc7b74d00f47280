#pragma once

// A seal says how a run left a path, so that undo can tell whether anyone has changed it since.

#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/records/journal/format.h"

namespace berm {

// The largest file at this path whose digest is worth taking.
uint64_t digest_limit(std::string_view path);

// For git's index, this covers what is staged and not the cached file times, which `git status` rewrites.
uint64_t seal_digest(std::string_view path, std::string_view content);

// Makes the seals of one run. Reading files delays its end, so only so many get a digest; the rest are judged
// by size and time.
class Sealer {
 public:
  // Appends an entry to `bytes`, unless the path cannot be looked at.
  void seal(const std::string& path, std::string& bytes);

 private:
  uint64_t files_left_ = 1024;
  uint64_t bytes_left_ = 16 << 20;
};

}  // namespace berm
