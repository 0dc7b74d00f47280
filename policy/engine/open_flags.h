#pragma once

// What an open's flags mean for a decision.

#include <fcntl.h>
#include <sys/stat.h>

#include "policy/engine/action.h"

namespace berm {

// O_TMPFILE holds the O_DIRECTORY bit, so it cannot be tested with a plain `&`.
constexpr bool opens_anonymous(int flags) { return (flags & O_TMPFILE) == O_TMPFILE; }

constexpr bool open_takes_mode(int flags) { return (flags & O_CREAT) != 0 || opens_anonymous(flags); }

// O_RDONLY|O_TRUNC empties a file too.
constexpr bool open_writes(int flags) { return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY; }

constexpr bool open_may_change(int flags) {
  return (flags & O_PATH) == 0 && (open_writes(flags) || open_takes_mode(flags));
}

constexpr bool open_follows(int flags) {
  if ((flags & O_NOFOLLOW) != 0) return false;
  return (flags & O_PATH) != 0 || (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
}

constexpr FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::kFile;
  if (S_ISDIR(mode)) return FileKind::kDirectory;
  return S_ISLNK(mode) ? FileKind::kSymlink : FileKind::kSpecial;
}

inline void describe_file(const struct stat& status, Target& target) {
  target.kind = kind_of(status.st_mode);
  target.device = status.st_dev;
  target.inode = status.st_ino;
}

}  // namespace berm
