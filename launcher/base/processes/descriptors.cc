#include "launcher/base/processes/descriptors.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

#include "launcher/base/processes/process.h"
#include "policy/support/files.h"

namespace berm {

bool can_copy_descriptors() {
  static const bool kCan = !copy_descriptor(-1, 0) && errno == EBADF;
  return kCan;
}

std::optional<int> flags_of_descriptor(pid_t tid, int fd) {
  constexpr std::string_view kLabel = "\nflags:";
  const auto details = read_file(proc_path(tid, "fdinfo/" + std::to_string(fd)));
  const size_t at = details ? details->find(kLabel) : std::string::npos;
  if (at != std::string::npos)
    return static_cast<int>(strtol(details->c_str() + at + kLabel.size(), nullptr, 8));
  errno = errno == EACCES ? EPERM : EBADF;
  return std::nullopt;
}

Fd pin_descriptor(pid_t tid, int fd) {
  const std::optional<int> flags = flags_of_descriptor(tid, fd);
  if (flags && (*flags & O_PATH) == 0)
    return Fd(open(proc_path(tid, "fd/" + std::to_string(fd)).c_str(), O_PATH | O_CLOEXEC));
  if (flags) errno = EBADF;
  return {};
}

// Anything else would be opened with the supervisor's rights, which the process may not have.
Fd reopen_for_writing(pid_t tid, int fd) {
  const Fd pinned = pin_descriptor(tid, fd);
  struct stat theirs {
  }, ours{};
  if (!pinned || fstat(pinned.get(), &theirs) != 0 || fstat(STDERR_FILENO, &ours) != 0) return {};
  if (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)
    return Fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  const std::string link = descriptor_path(pinned.get());
  const bool is_pipe = read_link(link).value_or("").starts_with("pipe:[");
  return Fd(is_pipe && (flags_of_descriptor(tid, fd).value_or(0) & O_WRONLY) != 0
                ? open(link.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)
                : -1);
}

}  // namespace berm
