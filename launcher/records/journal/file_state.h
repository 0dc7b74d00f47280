#pragma once

// Looking at one file, and copying bytes. Nothing here follows a final symlink or waits on a FIFO.

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "policy/support/fd.h"

namespace berm {

// The time of birth, where the file system has one, tells most reuses of an inode number apart. It then also
// stands in for the device's number, which btrfs and others change from one mount to the next.
struct Identity {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t born_ns = 0;

  auto key() const { return std::tuple(inode, born_ns, born_ns == 0 ? device : 0); }
  bool operator==(const Identity& other) const { return key() == other.key(); }
  bool operator<(const Identity& other) const { return key() < other.key(); }
};

using Attributes = std::map<std::string, std::string>;

struct FileMode {
  mode_t mode = 0;  // with the type's bits; 0 if there is no file

  bool exists() const { return mode != 0; }
  bool is_file() const { return S_ISREG(mode); }
  bool is_directory() const { return S_ISDIR(mode); }
  bool is_symlink() const { return S_ISLNK(mode); }
  // Anything but a directory.
  bool is_leaf() const { return exists() && !is_directory(); }
  mode_t type() const { return mode & S_IFMT; }
  mode_t permissions() const { return mode & ALLPERMS; }
};

struct FileState : FileMode {
  uid_t owner = 0;
  gid_t group = 0;
  uint64_t links = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  uint64_t changed_ns = 0;
  Identity identity;
  uint64_t special_device = 0;
  std::string link_text;
  std::optional<Attributes> attributes;  // extended attributes, if they were read
};

// A directory's time is left out, as are attributes that were not read.
bool same_metadata(const FileState& a, const FileState& b);

// The first two arguments of an *at() call. An empty name stands for the descriptor's own file.
struct FileAt {
  int directory = AT_FDCWD;
  std::string name;
};

// A state that does not exist if there is no such file; nothing, with errno set, if there is no telling.
// Attributes are not read.
std::optional<FileState> observe(const FileAt& place);

// For these two, if this user owns the file, only its mode is in the way, and `may_unlock` says yes, the mode
// is lifted for a moment. Both set errno on failure. Only a regular file is opened.
std::optional<Attributes> read_attributes(const FileAt& place,
                                          const std::function<bool()>& may_unlock = nullptr);
Fd open_file(const FileAt& place, int access, const std::function<bool()>& may_unlock = nullptr);

enum class Writers : uint8_t { kNone, kSome, kUnknown };

// Whether any process has the file of `fd`, which is open for reading, open or mapped for writing. For a
// moment, another's open for writing waits, or with O_NONBLOCK fails.
Writers writers_of(int fd);

// Part of an open file.
struct Extent {
  int fd = -1;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Shorter than the extent if the file is. Nothing, with errno set, on failure.
std::optional<std::string> read_extent(const Extent& extent);

// Writes all of `bytes`. Returns 0 or an errno.
int write_at(int fd, std::string_view bytes, uint64_t offset);

// Makes the empty file `to` share the blocks of `from`, on file systems that can.
bool clone_file(int from, int to);

// Copies to the start of `to` and gives it that size. Holes are left as `to` has them. Returns 0 or an errno,
// which is EINTR if `gave_up` said so.
int copy_extent(const Extent& from, int to, const std::function<bool()>& gave_up = nullptr);

// Never 0. Finds accidents, not forgeries.
uint64_t digest_of(std::string_view bytes);
// The same whether zeros are stored or are holes, but not equal to that of the bytes. 0 if it cannot be read.
uint64_t digest_of(const Extent& extent);

// The room that an open file takes. Holes take none.
uint64_t stored_size(int fd);

}  // namespace berm
