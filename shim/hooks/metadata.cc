#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

#include "shim/guard.h"

namespace berm::shim {
namespace {

int set_times(int directory, const char* path, const timeval* times, int flags) {
  if (path == nullptr && directory < 0) return finish(directory == AT_FDCWD ? -EFAULT : -EBADF);
  timespec converted[2] = {};
  for (int i = 0; times != nullptr && i < 2; ++i) {
    if (times[i].tv_usec < 0 || times[i].tv_usec >= 1'000'000) return finish(-EINVAL);
    converted[i] = {times[i].tv_sec, times[i].tv_usec * 1000};
  }
  return guarded(SYS_utimensat, directory, path, times != nullptr ? converted : nullptr, flags);
}

}  // namespace

BERM_HOOK(int, truncate, (const char* path, off_t length)) { return guarded(SYS_truncate, path, length); }
BERM_ALIAS(truncate64, truncate);

BERM_HOOK(int, chmod, (const char* path, mode_t mode)) { return guarded(SYS_fchmodat, AT_FDCWD, path, mode); }

BERM_HOOK(int, fchmod, (int fd, mode_t mode)) { return guarded(SYS_fchmod, fd, mode); }

BERM_HOOK(int, fchmodat, (int directory, const char* path, mode_t mode, int flags)) {
  if (flags == 0) return guarded(SYS_fchmodat, directory, path, mode);
  if (flags != AT_SYMLINK_NOFOLLOW) return guarded(kSysFchmodat2, directory, path, mode, flags);
  // fchmodat2 is newer than the oldest supported kernel. A symlink has no mode to set.
  struct stat status {};
  if (const long error = raw_syscall(SYS_newfstatat, directory, path, &status, flags); error != 0)
    return finish(error);
  return S_ISLNK(status.st_mode) ? finish(-EOPNOTSUPP) : guarded(SYS_fchmodat, directory, path, mode);
}

BERM_HOOK(int, lchmod, (const char* path, mode_t mode)) {
  return hook_fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW);
}

BERM_HOOK(int, chown, (const char* path, uid_t user, gid_t group)) {
  return guarded(SYS_fchownat, AT_FDCWD, path, user, group, 0);
}

BERM_HOOK(int, lchown, (const char* path, uid_t user, gid_t group)) {
  return guarded(SYS_fchownat, AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}

BERM_HOOK(int, fchown, (int fd, uid_t user, gid_t group)) { return guarded(SYS_fchown, fd, user, group); }

BERM_HOOK(int, fchownat, (int directory, const char* path, uid_t user, gid_t group, int flags)) {
  return guarded(SYS_fchownat, directory, path, user, group, flags);
}

BERM_HOOK(int, utime, (const char* path, const utimbuf* times)) {
  if (times == nullptr) return set_times(AT_FDCWD, path, nullptr, 0);
  const timeval converted[2] = {{times->actime, 0}, {times->modtime, 0}};
  return set_times(AT_FDCWD, path, converted, 0);
}

BERM_HOOK(int, utimes, (const char* path, const timeval* times)) {
  return set_times(AT_FDCWD, path, times, 0);
}

BERM_HOOK(int, lutimes, (const char* path, const timeval* times)) {
  return set_times(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

BERM_HOOK(int, futimes, (int fd, const timeval* times)) { return set_times(fd, nullptr, times, 0); }

BERM_HOOK(int, futimesat, (int directory, const char* path, const timeval* times)) {
  return set_times(directory, path, times, 0);
}

BERM_HOOK(int, futimens, (int fd, const timespec* times)) {
  return fd < 0 ? finish(-EBADF) : guarded(SYS_utimensat, fd, nullptr, times, 0);
}

BERM_HOOK(int, utimensat, (int directory, const char* path, const timespec* times, int flags)) {
  return path == nullptr ? finish(-EINVAL) : guarded(SYS_utimensat, directory, path, times, flags);
}

BERM_HOOK(int, setxattr, (const char* path, const char* name, const void* value, size_t size, int flags)) {
  return guarded(SYS_setxattr, path, name, value, size, flags);
}

BERM_HOOK(int, lsetxattr, (const char* path, const char* name, const void* value, size_t size, int flags)) {
  return guarded(SYS_lsetxattr, path, name, value, size, flags);
}

BERM_HOOK(int, fsetxattr, (int fd, const char* name, const void* value, size_t size, int flags)) {
  return guarded(SYS_fsetxattr, fd, name, value, size, flags);
}

BERM_HOOK(int, removexattr, (const char* path, const char* name)) {
  return guarded(SYS_removexattr, path, name);
}

BERM_HOOK(int, lremovexattr, (const char* path, const char* name)) {
  return guarded(SYS_lremovexattr, path, name);
}

BERM_HOOK(int, fremovexattr, (int fd, const char* name)) { return guarded(SYS_fremovexattr, fd, name); }

}  // namespace berm::shim
