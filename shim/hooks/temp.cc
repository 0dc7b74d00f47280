#include <fcntl.h>
#include <sys/random.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "policy/engine/hash.h"
#include "shim/guard.h"
#include "shim/memory.h"

namespace berm::shim {
namespace {

void randomise(char* letters, size_t count, unsigned attempt) {
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  uint64_t bits = 0;
  if (raw_syscall(SYS_getrandom, &bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
    timespec now{};
    raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    bits = mix(now.tv_nsec, raw_syscall(SYS_gettid) + (uint64_t{attempt} << 32));
  }
  for (size_t i = 0; i < count; ++i, bits /= kAlphabet.size())
    letters[i] = kAlphabet[bits % kAlphabet.size()];
}

// Fills in the XXXXXX of a template until `make` finds the name free.
template <typename Make>
long make_unique(char* name, int suffix_length, Make make) {
  constexpr std::string_view kBlank = "XXXXXX";
  const size_t length = strlen(name);
  if (suffix_length < 0 || length < kBlank.size() + suffix_length) return -EINVAL;
  char* const blank = name + length - suffix_length - kBlank.size();
  if (std::string_view(blank, kBlank.size()) != kBlank) return -EINVAL;
  long result = -EEXIST;
  for (unsigned attempt = 0; attempt < TMP_MAX && result == -EEXIST; ++attempt) {
    randomise(blank, kBlank.size(), attempt);
    result = make();
  }
  return result;
}

long make_file(char* name, int suffix_length, int flags) {
  return make_unique(name, suffix_length, [&] {
    return guarded_open(AT_FDCWD, name, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600);
  });
}

long make_nameless_file(const char* directory) {
  const long fd = guarded_open(AT_FDCWD, directory, O_RDWR | O_TMPFILE | O_EXCL, 0600);
  if (fd != -EOPNOTSUPP) return fd;
  char buffer[512];
  if ((Text(buffer, sizeof buffer) << directory << "/tmpfXXXXXX").overflowed()) return -ENAMETOOLONG;
  const long named = make_file(buffer, 0, 0);
  if (named >= 0) guard(make_syscall(SYS_unlinkat, AT_FDCWD, buffer, 0));
  return named;
}

// The file behind a shared-memory object.
class SharedMemoryPath {
 public:
  explicit SharedMemoryPath(std::string_view name) {
    name = tail(name, name.find_first_not_of('/'));
    if (name.empty() || name.find('/') != std::string_view::npos) error = -EINVAL;
    if ((Text(path, sizeof path) << "/dev/shm/" << name).overflowed()) error = -ENAMETOOLONG;
  }

  char path[NAME_MAX + 16];
  long error = 0;
};

}  // namespace

BERM_HOOK(int, mkstemp, (char* name)) { return finish(make_file(name, 0, 0)); }
BERM_ALIAS(mkstemp64, mkstemp);

BERM_HOOK(int, mkostemp, (char* name, int flags)) { return finish(make_file(name, 0, flags)); }
BERM_ALIAS(mkostemp64, mkostemp);

BERM_HOOK(int, mkstemps, (char* name, int suffix_length)) {
  return finish(make_file(name, suffix_length, 0));
}
BERM_ALIAS(mkstemps64, mkstemps);

BERM_HOOK(int, mkostemps, (char* name, int suffix_length, int flags)) {
  return finish(make_file(name, suffix_length, flags));
}
BERM_ALIAS(mkostemps64, mkostemps);

BERM_HOOK(char*, mkdtemp, (char* name)) {
  const auto make = [&] { return guard(make_syscall(SYS_mkdirat, AT_FDCWD, name, 0700)); };
  return finish(make_unique(name, 0, make)) == 0 ? name : nullptr;
}

BERM_HOOK(FILE*, tmpfile, ()) {
  // libc would use /tmp, but only TMPDIR is writable under every policy.
  const char* const directory = getenv("TMPDIR");
  long result = directory != nullptr ? make_nameless_file(directory) : -ENOENT;
  if (result < 0) result = make_nameless_file("/tmp");
  const int fd = finish(result);
  FILE* const stream = fd >= 0 ? fdopen(fd, "w+b") : nullptr;
  if (fd >= 0 && stream == nullptr) raw_syscall(SYS_close, fd);
  return stream;
}
BERM_ALIAS(tmpfile64, tmpfile);

BERM_HOOK(int, shm_open, (const char* name, int flags, mode_t mode)) {
  const SharedMemoryPath object(name);
  if (object.error != 0) return finish(object.error);
  const long fd = guarded_open(AT_FDCWD, object.path, flags | O_NOFOLLOW | O_CLOEXEC, mode);
  return finish(fd == -EISDIR ? -EINVAL : fd);
}

BERM_HOOK(int, shm_unlink, (const char* name)) {
  const SharedMemoryPath object(name);
  const long result =
      object.error != 0 ? -ENOENT : guard(make_syscall(SYS_unlinkat, AT_FDCWD, object.path, 0));
  return finish(result == -EPERM ? -EACCES : result);
}

}  // namespace berm::shim
