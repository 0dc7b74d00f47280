#include "launcher/modes/confine/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include "policy/support/error.h"

namespace berm {
namespace {

// Newer than the oldest supported headers.
constexpr uint64_t kRefer = 1U << 13;
constexpr uint64_t kTruncate = 1U << 14;
constexpr uint64_t kScopeAbstractSockets = 1U << 0;
constexpr uint64_t kScopeSignals = 1U << 1;

struct RulesetAttributes {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

// Starting a program needs the right to read it, so execution is left unhandled. So is listing: that right
// covers all beneath, and a home directory must be listable though it holds secrets.
constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE;
constexpr uint64_t kOnFiles = kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr uint64_t kOnDirectories = kOnFiles | kRefer | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                    LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                    LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                                    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM;
constexpr uint64_t kNeverGranted = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;

}  // namespace

int landlock_abi() {
  const long abi =
      std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), 0L);
  const char* const cap = getenv("BERM_TEST_LANDLOCK_ABI");
  return static_cast<int>(cap != nullptr && *cap != '\0' ? std::min(abi, strtol(cap, nullptr, 10)) : abi);
}

Ruleset::Ruleset(int abi)
    : handled_((kOnDirectories | kNeverGranted) & ~(abi >= kLandlockTruncation ? 0 : kTruncate)) {
  const RulesetAttributes attributes{handled_, 0,
                                     abi >= kLandlockScopes ? kScopeAbstractSockets | kScopeSignals : 0};
  fd_.reset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!fd_) throw_errno("cannot make a Landlock ruleset");
}

bool Ruleset::grant(int fd, bool directory, Access access) {
  const uint64_t rights = access == Access::kRead ? kRead : directory ? kOnDirectories : kOnFiles;
  const landlock_path_beneath_attr rule{.allowed_access = rights & handled_, .parent_fd = fd};
  return syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool Ruleset::enforce() const { return syscall(SYS_landlock_restrict_self, fd_.get(), 0) == 0; }

}  // namespace berm
