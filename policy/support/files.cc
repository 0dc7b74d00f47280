#include "policy/support/files.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

std::optional<std::string> read_all(int fd, size_t limit) {
  std::string content;
  char chunk[16384];
  while (content.size() < limit) {
    const ssize_t count = read(fd, chunk, std::min(sizeof chunk, limit - content.size()));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return std::nullopt;
    content.append(chunk, count);
  }
  return content;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  return fd ? read_all(fd.get(), limit) : std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  std::string temporary = path + ".XXXXXX";
  const Fd fd(mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) throw_errno("cannot write " + escaped(path));
  if (!write_all(fd.get(), bytes) || fchmod(fd.get(), mode) != 0 ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    const int error = errno;
    unlink(temporary.c_str());
    throw Error("cannot write " + escaped(path) + ": " + error_text(error));
  }
}

void make_directories(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  if (errno == ENOENT && parent_of(path) != path && !parent_of(path).empty()) {
    make_directories(std::string(parent_of(path)), mode);
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  }
  throw_errno("cannot make the directory " + escaped(path));
}

bool remove_tree(const std::string& name, int directory) {
  if (unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT) return true;
  if (errno == ENOTDIR) return unlinkat(directory, name.c_str(), 0) == 0;
  const Fd pinned(openat(directory, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!pinned) return false;
  chmod(descriptor_path(pinned.get()).c_str(), 0700);
  for (const auto& entry : list_directory(".", pinned.get()).value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == DT_DIR) {
      remove_tree(entry.name, pinned.get());
    } else {
      unlinkat(pinned.get(), entry.name.c_str(), 0);
    }
  }
  return unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0;
}

std::optional<std::vector<DirectoryEntry>> list_directory(const std::string& name, int directory) {
  const Fd fd(openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!fd) return std::nullopt;
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) char buffer[16384];
  for (;;) {
    const ssize_t size = getdents64(fd.get(), buffer, sizeof buffer);
    if (size < 0) return std::nullopt;
    if (size == 0) return entries;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer + at);
      at += entry->d_reclen;
      const std::string_view entry_name = entry->d_name;
      if (entry_name == "." || entry_name == "..") continue;
      unsigned char type = entry->d_type;
      if (type == DT_UNKNOWN) {
        struct stat status {};
        if (fstatat(fd.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
        type = static_cast<unsigned char>(IFTODT(status.st_mode));
      }
      entries.push_back({std::string(entry_name), type});
    }
  }
}

std::optional<std::string> read_link(const std::string& name, int directory) {
  char text[PATH_MAX];
  const ssize_t size = readlinkat(directory, name.c_str(), text, sizeof text);
  if (size < 0) return std::nullopt;
  return std::string(text, size);
}

Fd pin_as_named(const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::optional<uint64_t> birth_time_ns(const std::string& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(status.stx_btime.tv_sec) * kSecond + status.stx_btime.tv_nsec;
}

// The kernel grants a read lease only on a file that nobody has open for writing.
bool is_open_for_writing(int fd) {
  fcntl(fd, F_SETSIG, SIGURG);  // a broken lease would otherwise send SIGIO, which kills
  if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return false;
}

std::string descriptor_path(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

std::string real_path(std::string_view path) {
  constexpr int kMaxLinks = 40;
  std::string resolved = "/";
  if (!path.starts_with('/')) {
    char directory[PATH_MAX];
    if (getcwd(directory, sizeof directory) == nullptr) throw_errno("cannot find the current directory");
    resolved = directory;
  }
  std::string rest(path);
  for (int links = 0; !rest.empty();) {
    const size_t slash = rest.find('/');
    const std::string name = rest.substr(0, slash);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      resolved = std::string(parent_of(resolved));
      continue;
    }
    std::string next = join_path(resolved, name);
    const auto link = links < kMaxLinks ? read_link(next) : std::nullopt;
    if (!link) {
      resolved = std::move(next);
      continue;
    }
    ++links;
    if (link->starts_with('/')) resolved = "/";
    rest.insert(0, *link + "/");
  }
  return resolved;
}

}  // namespace berm
