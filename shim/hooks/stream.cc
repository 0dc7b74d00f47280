// libc opens a stream's file with a call of its own that no hook sees. So the shim opens the file, and has
// libc wrap the descriptor.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "shim/context.h"
#include "shim/guard.h"
#include "shim/memory.h"

namespace berm::shim {
namespace {

constinit Next<FILE*(const char*, const char*)> next_fopen("fopen");
constinit Next<FILE*(const char*, const char*, FILE*)> next_freopen("freopen");

// The open flags for a stream's mode, or -1 if it is none.
int flags_of(const char* mode) {
  if (*mode != 'r' && *mode != 'w' && *mode != 'a') return -1;
  int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND);
  for (++mode; *mode != '\0' && *mode != ','; ++mode) {
    if (*mode == '+') flags = (flags & ~O_ACCMODE) | O_RDWR;
    if (*mode == 'x') flags |= O_EXCL;
    if (*mode == 'e') flags |= O_CLOEXEC;
  }
  return flags;
}

long open_for_stream(const char* path, const char* mode) {
  const int flags = flags_of(mode);
  if (flags < 0) return -EINVAL;
  const long fd = guarded_open(AT_FDCWD, path, flags, 0666, Cancel::kYes);
  if (fd >= 0 && (flags & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_WRONLY))
    raw_syscall(SYS_lseek, fd, 0, SEEK_END);
  return fd;
}

// For what fdopen cannot do: has libc set a stream up on /dev/null, then puts `fd` in that descriptor's
// place.
FILE* transplant(long fd, const char* mode, FILE* reused) {
  char buffer[128];
  Text plain(buffer, sizeof buffer);
  bool in_letters = true;
  for (const char* letter = mode; *letter != '\0'; ++letter) {
    in_letters = in_letters && *letter != ',';
    if (!in_letters || (*letter != 'x' && *letter != 'm')) plain << std::string_view(letter, 1);
  }
  // The stream's own descriptor may have been closed, and its number given to `fd`.
  if (reused != nullptr && fileno(reused) == fd) {
    fd = raw_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 0);
  }
  FILE* stream = nullptr;
  const int saved = errno;
  do {
    errno = saved;
    stream = reused != nullptr ? next_freopen.get()("/dev/null", buffer, reused)
                               : next_fopen.get()("/dev/null", buffer);
  } while (stream == nullptr && errno == EINTR && saved != EINTR);
  if (stream != nullptr) {
    raw_syscall(SYS_dup3, fd, fileno(stream), flags_of(mode) & O_CLOEXEC);
    stream->_offset = -1;  // libc's note of the position was of /dev/null
  }
  raw_syscall(SYS_close, fd);
  return stream;
}

}  // namespace

BERM_HOOK(FILE*, fopen, (const char* path, const char* mode)) {
  const int fd = finish(open_for_stream(path, mode));
  if (fd < 0) return nullptr;
  if (strstr(mode, ",ccs=") != nullptr) return transplant(fd, mode, nullptr);
  FILE* const stream = fdopen(fd, mode);
  if (stream == nullptr) raw_syscall(SYS_close, fd);
  return stream;
}
BERM_ALIAS(fopen64, fopen);
BERM_ALIAS(_IO_fopen, fopen);

BERM_HOOK(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  if (context().mode == Context::Mode::kOutside) return next_freopen.get()(path, mode, stream);
  fflush(stream);
  char own_name[32];
  if (path == nullptr)
    path =
        (Text(own_name, sizeof own_name) << "/proc/self/fd/" << static_cast<unsigned>(fileno(stream))).data();
  const long fd = open_for_stream(path, mode);
  if (fd >= 0) return transplant(fd, mode, stream);
  // A failed freopen leaves the stream closed.
  next_freopen.get()("", "r", stream);
  finish(fd);
  return nullptr;
}
BERM_ALIAS(freopen64, freopen);

}  // namespace berm::shim
