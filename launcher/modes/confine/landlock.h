#pragma once

// A thin wrapper over Landlock.

#include <cstdint>

#include "policy/support/fd.h"

namespace berm {

inline constexpr int kLandlockCrossesDirectories = 2;  // Linux 5.19: the oldest that berm can seal with
inline constexpr int kLandlockTruncation = 3;          // Linux 6.2
inline constexpr int kLandlockScopes = 6;              // Linux 6.12: signals and abstract sockets

// The kernel's ABI version, or 0. BERM_TEST_LANDLOCK_ABI caps it, so that tests reach older kernels' paths.
int landlock_abi();

class Ruleset {
 public:
  enum class Access : uint8_t { kRead, kReadAndWrite };

  // Throws Error.
  explicit Ruleset(int abi);

  // Grants the file or directory that `fd` pins, with all beneath it. The grant follows the inode.
  bool grant(int fd, bool directory, Access access);

  // Confines the calling thread, which must have no_new_privs set. Sets errno on failure.
  bool enforce() const;

 private:
  Fd fd_;
  uint64_t handled_;
};

}  // namespace berm
