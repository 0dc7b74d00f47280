#include "launcher/records/journal/file_state.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "policy/engine/hash.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

uint64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * kSecond + time.tv_nsec; }

// For the calls that give their result's size when they are given no buffer.
template <typename Call>
std::optional<std::string> sized_result(Call call) {
  ssize_t size = call(nullptr, 0);
  if (size < 0) return std::nullopt;
  std::string result(size, '\0');
  if (size > 0) size = call(result.data(), result.size());
  if (size < 0) return std::nullopt;
  result.resize(size);
  return result;
}

// Gives `call` the file's name in /proc while its owner may read and write it, or else sets errno to EACCES.
template <typename Call>
void while_unlocked(const FileAt& place, const std::function<bool()>& may_unlock, Call call) {
  const Fd pinned(openat(place.directory, place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  const std::string path = descriptor_path(pinned.get());
  if (!pinned || fstat(pinned.get(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
      status.st_uid != geteuid() || !may_unlock || !may_unlock() ||
      chmod(path.c_str(), (status.st_mode & ALLPERMS) | S_IRUSR | S_IWUSR) != 0) {
    errno = EACCES;
    return;
  }
  call(path.c_str());
  const int error = errno;
  chmod(path.c_str(), status.st_mode & ALLPERMS);
  errno = error;
}

// Copies up to `size` bytes. Returns how many, 0 at the end of `from`, or -1.
ssize_t copy_some(int from, off_t from_offset, int to, off_t to_offset, uint64_t size) {
  const ssize_t count = copy_file_range(from, &from_offset, to, &to_offset, size, 0);
  if (count > 0 || (count < 0 && (errno == ENOSPC || errno == EDQUOT))) return count;
  // The kernel copies only within one file system.
  const auto bytes =
      read_extent({from, static_cast<uint64_t>(from_offset), std::min<uint64_t>(size, 256 << 10)});
  if (!bytes) return -1;
  errno = write_at(to, *bytes, to_offset);
  return errno == 0 ? static_cast<ssize_t>(bytes->size()) : -1;
}

}  // namespace

bool same_metadata(const FileState& a, const FileState& b) {
  return a.mode == b.mode && a.owner == b.owner && a.group == b.group &&
         (a.is_directory() || a.modified_ns == b.modified_ns) &&
         (!a.attributes || !b.attributes || a.attributes == b.attributes);
}

std::optional<FileState> observe(const FileAt& place) {
  struct statx status {};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | (place.name.empty() ? AT_EMPTY_PATH : 0);
  if (statx(place.directory, place.name.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return FileState();
    return std::nullopt;
  }
  FileState state;
  state.mode = status.stx_mode;
  state.owner = status.stx_uid;
  state.group = status.stx_gid;
  state.links = status.stx_nlink;
  state.size = status.stx_size;
  state.modified_ns = static_cast<int64_t>(nanoseconds(status.stx_mtime));
  state.changed_ns = nanoseconds(status.stx_ctime);
  state.identity = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                    (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds(status.stx_btime) : 0};
  state.special_device = makedev(status.stx_rdev_major, status.stx_rdev_minor);
  if (state.is_symlink()) {
    auto text = read_link(place.name, place.directory);
    if (!text) return errno == ENOENT ? std::optional(FileState()) : std::nullopt;
    state.link_text = std::move(*text);
  }
  return state;
}

std::optional<Attributes> read_attributes(const FileAt& place, const std::function<bool()>& may_unlock) {
  const std::string path =
      place.directory == AT_FDCWD ? place.name : join_path(descriptor_path(place.directory), place.name);
  const auto names = sized_result([&](char* to, size_t size) { return llistxattr(path.c_str(), to, size); });
  if (!names) return std::nullopt;
  Attributes attributes;
  if (names->empty()) return attributes;
  for (const std::string& name : split(*names, '\0')) {
    // The system gives each new file its own label.
    if (name.empty() || name == "security.selinux") continue;
    auto value =
        sized_result([&](char* to, size_t size) { return lgetxattr(path.c_str(), name.c_str(), to, size); });
    if (!value && errno == EACCES) {
      while_unlocked(place, may_unlock, [&](const char* unlocked) {
        value =
            sized_result([&](char* to, size_t size) { return getxattr(unlocked, name.c_str(), to, size); });
      });
    }
    if (!value) return std::nullopt;
    attributes.emplace(name, std::move(*value));
  }
  return attributes;
}

Fd open_file(const FileAt& place, int access, const std::function<bool()>& may_unlock) {
  const int flags = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Fd file(openat(place.directory, place.name.c_str(), flags | O_NOFOLLOW));
  // Somebody holds a lease, and has now been asked to let go.
  for (int attempt = 0; !file && errno == EWOULDBLOCK && attempt < 200; ++attempt) {
    usleep(1000);
    file.reset(openat(place.directory, place.name.c_str(), flags | O_NOFOLLOW));
  }
  if (!file && errno == EACCES) {
    while_unlocked(place, may_unlock, [&](const char* unlocked) { file.reset(open(unlocked, flags)); });
  }
  struct stat status {};
  if (!file || (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))) return file;
  errno = EINVAL;
  return {};
}

// The kernel grants a read lease only on a file that has no writer. Whoever opens it for writing while the
// lease is held makes the kernel signal the holder, so the signal is set to one that is ignored.
Writers writers_of(int fd) {
  if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return Writers::kNone;
  }
  if (errno == EAGAIN) return Writers::kSome;
  // There are no leases on another user's file, or on some file systems. A database still shows by its locks.
  struct flock whole = {.l_type = F_WRLCK};
  return fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK ? Writers::kSome : Writers::kUnknown;
}

std::optional<std::string> read_extent(const Extent& extent) {
  std::string bytes(extent.size, '\0');
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        pread(extent.fd, bytes.data() + done, bytes.size() - done, static_cast<off_t>(extent.offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    done += std::max<ssize_t>(count, 0);
  }
  bytes.resize(done);
  return bytes;
}

int write_at(int fd, std::string_view bytes, uint64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(fd, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) return errno;
    done += std::max<ssize_t>(count, 0);
  }
  return 0;
}

bool clone_file(int from, int to) { return ioctl(to, FICLONE, from) == 0; }

int copy_extent(const Extent& from, int to, const std::function<bool()>& gave_up) {
  constexpr off_t kStep = 16 << 20;
  const auto start = static_cast<off_t>(from.offset);
  const auto end = static_cast<off_t>(from.offset + from.size);
  for (off_t at = start, data_end = start; at < end;) {
    if (at >= data_end) {
      const off_t data = lseek(from.fd, at, SEEK_DATA);
      if ((data < 0 && errno == ENXIO) || data >= end) break;
      at = std::max(at, data);
      data_end = lseek(from.fd, at, SEEK_HOLE);
      if (data_end <= at || data_end > end) data_end = end;
    }
    if (gave_up && gave_up()) return EINTR;
    const ssize_t count = copy_some(from.fd, at, to, at - start, std::min(data_end - at, kStep));
    if (count < 0) return errno;
    if (count == 0) break;
    at += count;
  }
  return ftruncate(to, end - start) == 0 ? 0 : errno;
}

uint64_t digest_of(std::string_view bytes) { return hash_text(bytes, 0x6265726d756e646f) | 1; }

uint64_t digest_of(const Extent& extent) {
  constexpr uint64_t kBlock = 256 << 10;
  uint64_t digest = extent.size;
  for (uint64_t at = 0; at < extent.size; at += kBlock) {
    const uint64_t size = std::min(kBlock, extent.size - at);
    const auto bytes = read_extent({extent.fd, extent.offset + at, size});
    if (!bytes || bytes->size() != size) return 0;
    if (bytes->find_first_not_of('\0') != std::string::npos) {
      digest = mix(digest + at, digest_of(*bytes));
      continue;
    }
    const off_t data = lseek(extent.fd, static_cast<off_t>(extent.offset + at + size), SEEK_DATA);
    if (data < 0 && errno == ENXIO) break;
    if (data > 0) at = std::max(at + kBlock, (data - extent.offset) / kBlock * kBlock) - kBlock;
  }
  return digest | 1;
}

uint64_t stored_size(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return std::min<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
}

}  // namespace berm
