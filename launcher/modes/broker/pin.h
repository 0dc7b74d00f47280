#pragma once

// Resolves a caller's path as the kernel would for that caller, and holds on to what it found. The broker
// stands outside Landlock, so it decides on what is pinned and acts only through it.

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "launcher/modes/broker/trap.h"
#include "policy/engine/file_call.h"
#include "policy/support/fd.h"

namespace berm {

struct Pinned {
  Fd parent;         // O_PATH; none if the file was reached through a descriptor, "." or ".."
  std::string name;  // in `parent`
  Fd file;           // O_PATH, or the caller's own open file; none if absent, or for Lookup::kEntry
  std::string path;  // real
  FileKind kind = FileKind::kAbsent;
  struct stat status {};
  PathEnding ending;
  bool unlinked = false;  // `path` is a name that the file no longer has, though it has others

  Target target() const {
    return {.path = path, .kind = kind, .device = status.st_dev, .inode = status.st_ino};
  }
};

// From pin(), in place of an errno: the real path is too long for the kernel to tell.
inline constexpr int kPathTooDeep = 4000;

// `text` is the broker's copy of the argument's path; `resolve` holds openat2's RESOLVE_ flags. Returns 0 or
// the errno of the lookup. A last name that does not exist is no error.
int pin(Trap& trap, const PathArgument& argument, const std::string& text, uint64_t resolve, Pinned& pinned);

// The process whose directory in /proc holds `path`, or 0.
pid_t proc_owner(std::string_view path);

// Whether a process or thread belongs to this run.
bool is_in_run(pid_t pid);

}  // namespace berm
