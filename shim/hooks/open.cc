#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/single_threaded.h>

#include <cstdarg>
#include <cstdlib>

#include "policy/engine/open_flags.h"
#include "shim/guard.h"

namespace berm::shim {
namespace {

int open_at(int directory, const char* path, int flags, mode_t mode) {
  // A guarded open is not interrupted once it has begun, so a pending cancellation is acted on first.
  if (__libc_single_threaded == 0) pthread_testcancel();
  return finish(guarded_open(directory, path, flags, mode, Cancel::kYes));
}

// What _FORTIFY_SOURCE calls when there is no mode argument.
int open_fortified(int directory, const char* path, int flags) {
  if (open_takes_mode(flags)) {
    tell_program("*** invalid open call: O_CREAT or O_TMPFILE without mode ***: terminated\n");
    abort();
  }
  return open_at(directory, path, flags, 0);
}

long open_directory(int directory, const char* path) {
  return guarded_open(directory, path, O_RDONLY | O_NONBLOCK | O_DIRECTORY | O_CLOEXEC);
}

using Filter = int(const dirent*);
using Comparison = int(const dirent**, const dirent**);
constinit Next<int(int, const char*, dirent***, Filter*, Comparison*)> next_scandirat("scandirat");

int scan(int directory, const char* path, dirent*** list, Filter* filter, Comparison* comparison) {
  const long fd = open_directory(directory, path);
  if (fd < 0) return finish(fd);
  raw_syscall(SYS_close, fd);
  return next_scandirat.get()(directory, path, list, filter, comparison);
}

}  // namespace

BERM_HOOK(int, open, (const char* path, int flags, ...)) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = open_takes_mode(flags) ? va_arg(more, mode_t) : 0;
  va_end(more);
  return open_at(AT_FDCWD, path, flags, mode);
}
BERM_ALIAS(open64, open);
BERM_ALIAS(__open, open);
BERM_ALIAS(__open64, open);

BERM_HOOK(int, openat, (int directory, const char* path, int flags, ...)) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = open_takes_mode(flags) ? va_arg(more, mode_t) : 0;
  va_end(more);
  return open_at(directory, path, flags, mode);
}
BERM_ALIAS(openat64, openat);

BERM_HOOK(int, __open_2, (const char* path, int flags)) { return open_fortified(AT_FDCWD, path, flags); }
BERM_ALIAS(__open64_2, __open_2);

BERM_HOOK(int, __openat_2, (int directory, const char* path, int flags)) {
  return open_fortified(directory, path, flags);
}
BERM_ALIAS(__openat64_2, __openat_2);

BERM_HOOK(int, creat, (const char* path, mode_t mode)) {
  return open_at(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}
BERM_ALIAS(creat64, creat);

BERM_HOOK(int, openat2, (int directory, const char* path, const void* how, size_t size)) {
  return finish(guard(make_syscall(SYS_openat2, directory, path, how, size), Cancel::kYes));
}

BERM_HOOK(DIR*, opendir, (const char* path)) {
  const int fd = finish(open_directory(AT_FDCWD, path));
  DIR* const stream = fd >= 0 ? fdopendir(fd) : nullptr;
  if (fd >= 0 && stream == nullptr) raw_syscall(SYS_close, fd);
  return stream;
}

BERM_HOOK(int, scandir, (const char* path, dirent*** list, Filter* filter, Comparison* comparison)) {
  return scan(AT_FDCWD, path, list, filter, comparison);
}
BERM_ALIAS(scandir64, scandir);

BERM_HOOK(int, scandirat,
          (int directory, const char* path, dirent*** list, Filter* filter, Comparison* comparison)) {
  return scan(directory, path, list, filter, comparison);
}
BERM_ALIAS(scandirat64, scandirat);

BERM_HOOK(int, access, (const char* path, int mode)) { return guarded(SYS_faccessat, AT_FDCWD, path, mode); }

BERM_HOOK(int, faccessat, (int directory, const char* path, int mode, int flags)) {
  long result = flags != 0 ? guard(make_syscall(SYS_faccessat2, directory, path, mode, flags)) : -ENOSYS;
  if (result == -ENOSYS) result = guard(make_syscall(SYS_faccessat, directory, path, mode));
  return finish(result);
}

BERM_HOOK(int, euidaccess, (const char* path, int mode)) {
  return hook_faccessat(AT_FDCWD, path, mode, AT_EACCESS);
}
BERM_ALIAS(eaccess, euidaccess);

}  // namespace berm::shim
