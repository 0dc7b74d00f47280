#include "launcher/guards/watchdog/fingerprint.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <string>

#include "policy/engine/hash.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"

namespace berm {

std::optional<uint64_t> fingerprint_of(const Target& file) {
  constexpr off_t kLargest = 1 << 20;
  const Fd fd(
      open(std::string(file.path).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kLargest ||
      (file.inode != 0 && status.st_ino != file.inode)) {
    return std::nullopt;
  }
  const std::optional<std::string> content = read_all(fd.get(), status.st_size);
  return content ? std::optional(hash_text(*content, 0)) : std::nullopt;
}

}  // namespace berm
