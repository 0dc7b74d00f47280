#pragma once

// What an open's flags mean for a decision.

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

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

// Sets the action's op from the flags and from what is at its target. False if the kernel is bound to refuse
// the open for a reason of its own, with nothing changed.
constexpr bool describe_open(int flags, Action& action) {
  const FileKind kind = action.target.kind;
  action.op = Op::kRead;
  if ((flags & O_PATH) != 0) return kind != FileKind::kAbsent;
  if ((flags & O_DIRECTORY) != 0 && kind != FileKind::kDirectory && kind != FileKind::kAnonymous)
    return false;
  if (opens_anonymous(flags)) {
    action.op = Op::kCreate;
    action.makes = FileKind::kAnonymous;
    return true;
  }
  if (kind == FileKind::kAbsent) {
    action.op = Op::kCreate;
    return (flags & O_CREAT) != 0;
  }
  if (kind == FileKind::kSymlink || (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return false;
  if (kind == FileKind::kDirectory) return !open_may_change(flags);
  if (open_writes(flags)) action.op = Op::kWrite;
  return true;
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
