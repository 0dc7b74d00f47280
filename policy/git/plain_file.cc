#include "policy/git/plain_file.h"

#include <sys/stat.h>

#include "policy/support/files.h"

namespace berm {

Fd open_plain_file(const std::string& path, int flags) {
  Fd fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return {};
  if (S_ISREG(status.st_mode)) return fd;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  return {};
}

std::optional<std::string> read_plain_file(const std::string& path, size_t limit, int flags) {
  const Fd fd = open_plain_file(path, flags);
  auto content = fd ? read_all(fd.get(), limit + 1) : std::nullopt;
  if (!content || content->size() <= limit) return content;
  errno = EFBIG;
  return std::nullopt;
}

}  // namespace berm
