// Calls that make, move or remove a name.

#include <fcntl.h>
#include <sys/stat.h>

#include "shim/guard.h"

namespace berm::shim {

BERM_HOOK(int, unlink, (const char* path)) { return guarded(SYS_unlinkat, AT_FDCWD, path, 0); }

BERM_HOOK(int, unlinkat, (int directory, const char* path, int flags)) {
  return guarded(SYS_unlinkat, directory, path, flags);
}

BERM_HOOK(int, rmdir, (const char* path)) { return guarded(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR); }

BERM_HOOK(int, remove, (const char* path)) {
  const long result = guard(make_syscall(SYS_unlinkat, AT_FDCWD, path, 0));
  return result == -EISDIR ? hook_rmdir(path) : finish(result);
}

BERM_HOOK(int, rename, (const char* from, const char* to)) {
  return guarded(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

BERM_HOOK(int, renameat, (int from_directory, const char* from, int to_directory, const char* to)) {
  return guarded(SYS_renameat, from_directory, from, to_directory, to);
}

BERM_HOOK(int, renameat2,
          (int from_directory, const char* from, int to_directory, const char* to, unsigned flags)) {
  return guarded(SYS_renameat2, from_directory, from, to_directory, to, flags);
}

BERM_HOOK(int, mkdir, (const char* path, mode_t mode)) { return guarded(SYS_mkdirat, AT_FDCWD, path, mode); }

BERM_HOOK(int, mkdirat, (int directory, const char* path, mode_t mode)) {
  return guarded(SYS_mkdirat, directory, path, mode);
}

BERM_HOOK(int, link, (const char* from, const char* to)) {
  return guarded(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

BERM_HOOK(int, linkat, (int from_directory, const char* from, int to_directory, const char* to, int flags)) {
  return guarded(SYS_linkat, from_directory, from, to_directory, to, flags);
}

BERM_HOOK(int, symlink, (const char* text, const char* path)) {
  return guarded(SYS_symlinkat, text, AT_FDCWD, path);
}

BERM_HOOK(int, symlinkat, (const char* text, int directory, const char* path)) {
  return guarded(SYS_symlinkat, text, directory, path);
}

BERM_HOOK(int, mknodat, (int directory, const char* path, mode_t mode, dev_t device)) {
  return device > UINT32_MAX ? finish(-EINVAL) : guarded(SYS_mknodat, directory, path, mode, device);
}

BERM_HOOK(int, mknod, (const char* path, mode_t mode, dev_t device)) {
  return hook_mknodat(AT_FDCWD, path, mode, device);
}

BERM_HOOK(int, mkfifo, (const char* path, mode_t mode)) {
  return hook_mknodat(AT_FDCWD, path, mode | S_IFIFO, 0);
}

BERM_HOOK(int, mkfifoat, (int directory, const char* path, mode_t mode)) {
  return hook_mknodat(directory, path, mode | S_IFIFO, 0);
}

// What programs built against glibc before 2.33 call.
BERM_HOOK(int, __xmknod, (int /*version*/, const char* path, mode_t mode, const dev_t* device)) {
  return hook_mknodat(AT_FDCWD, path, mode, *device);
}

BERM_HOOK(int, __xmknodat,
          (int /*version*/, int directory, const char* path, mode_t mode, const dev_t* device)) {
  return hook_mknodat(directory, path, mode, *device);
}

}  // namespace berm::shim
