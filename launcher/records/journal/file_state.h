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

// The time of birth, where the file system has one, tells most reuses of an inode number apart.
struct Identity {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t born_ns = 0;

  bool operator==(const Identity&) const = default;
  bool operator<(const Identity& other) const {
    return std::tie(inode, device, born_ns) < std::tie(other.inode, other.device, other.born_ns);
  }
};

using Attributes = std::map<std::string, std::string>;

struct FileState {
  mode_t mode = 0;  // with the type's bits; 0 if there is no file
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

  bool exists() const { return mode != 0; }
  bool is_file() const { return S_ISREG(mode); }
  bool is_directory() const { return S_ISDIR(mode); }
  bool is_symlink() const { return S_ISLNK(mode); }
  // Anything but a directory.
  bool is_leaf() const { return exists() && !is_directory(); }
  mode_t type() const { return mode & S_IFMT; }
  mode_t permissions() const { return mode & ALLPERMS; }
};

// A directory's time is left out, as are attributes that were not read.
bool same_metadata(const FileState& a, const FileState& b);

// The first two arguments of an *at() call. An empty name stands for the descriptor's own file.
struct Place {
  int directory = AT_FDCWD;
  std::string name;
};

// A state that does not exist if there is no such file; nothing, with errno set, if there is no telling.
// Attributes are not read.
std::optional<FileState> observe(const Place& place);

// For these two, if this user owns the file, only its mode is in the way, and `may_unlock` says yes, the mode
// is lifted for a moment. Both set errno on failure. Only a regular file is opened.
std::optional<Attributes> read_attributes(const Place& place,
                                          const std::function<bool()>& may_unlock = nullptr);
Fd open_file(const Place& place, int access, const std::function<bool()>& may_unlock = nullptr);

// Part of an open file.
struct Span {
  int fd = -1;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Shorter than the span if the file is. Nothing, with errno set, on failure.
std::optional<std::string> read_span(const Span& span);

// Writes all of `bytes`. Returns 0 or an errno.
int write_at(int fd, std::string_view bytes, uint64_t offset);

// Makes the empty file `to` share the blocks of `from`, on file systems that can.
bool clone_file(int from, int to);

// Copies into the empty file `to`, keeping holes. Returns 0 or an errno, which is EINTR if `gave_up` said so.
int copy_span(const Span& from, int to, const std::function<bool()>& gave_up = nullptr);

// Never 0. Finds accidents, not forgeries.
uint64_t digest_of(std::string_view bytes);

}  // namespace berm
