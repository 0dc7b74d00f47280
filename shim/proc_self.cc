#include "shim/proc_self.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "policy/engine/raw_syscall.h"

namespace berm::shim {
namespace {

// The bytes read, or 0.
size_t read_into(const char* path, char* buffer, size_t capacity) {
  const long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  size_t size = 0;
  for (long count = 0; fd >= 0 && (count = raw_syscall(SYS_read, fd, buffer + size, capacity - size)) > 0;) {
    size += count;
  }
  raw_syscall(SYS_close, fd);
  return size;
}

// Ends `text` after the `size` bytes that readlink put there.
long keep_link(size_t size, Text& text) {
  if (size == text.capacity()) return -ENAMETOOLONG;
  text.resize(size);
  return 0;
}

long working_directory_name(Text& text) {
  const long size = raw_syscall(SYS_getcwd, text.data(), text.capacity());
  if (size == -ENOENT) {
    // A directory that was removed has a name only in /proc.
    const long kept =
        raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/cwd", text.data(), text.capacity());
    return kept < 0 ? -ENOENT : keep_link(kept, text);
  }
  if (size < 0) return size;
  text.resize(size - 1);
  return 0;
}

}  // namespace

char** read_words(const char* path, size_t room) {
  constexpr size_t kMostBytes = size_t{8} << 20;  // more than the kernel lets an exec carry
  auto* const text = static_cast<char*>(map_pages(kMostBytes));
  const size_t size = text != nullptr ? read_into(path, text, kMostBytes - 1) : 0;
  const size_t count = std::count(text, text + size, '\0');
  auto* const pointers = static_cast<char**>(map_pages((room + count + 2) * sizeof(char*)));
  if (size == 0 || pointers == nullptr) return nullptr;
  char** word = pointers + room;
  for (size_t at = 0; at < size; at += strlen(text + at) + 1) *word++ = text + at;
  return pointers + room;
}

bool thread_lives(pid_t tid) {
  char buffer[96];
  Text(buffer, sizeof buffer) << "/proc/" << static_cast<unsigned>(tid) << "/stat";
  const std::string_view text(buffer, read_into(buffer, buffer, sizeof buffer));
  if (text.empty()) return raw_syscall(SYS_kill, tid, 0) != -ESRCH;
  const std::string_view state = tail(text, text.rfind(')'));
  return !state.starts_with(") Z") && !state.starts_with(") X");
}

long descriptor_name(int fd, Text& text) {
  if (fd == AT_FDCWD) return working_directory_name(text);
  char link[48];
  Text(link, sizeof link) << "/proc/thread-self/fd/" << static_cast<unsigned>(fd);
  const long size = raw_syscall(SYS_readlinkat, AT_FDCWD, link, text.data(), text.capacity());
  if (size == -ENAMETOOLONG) return size;
  if (size < 0) return raw_syscall(SYS_fcntl, fd, F_GETFD) < 0 ? -EBADF : -EACCES;
  return keep_link(size, text);
}

}  // namespace berm::shim
