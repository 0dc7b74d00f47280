#pragma once

// The system calls that name a file, as one table. The shim's hooks and the broker both decode by it, and the
// seccomp filter is built from it. Signal-safe.

#include <fcntl.h>
#include <sys/types.h>

#include <cstdint>
#include <span>

#include "policy/engine/action.h"

namespace berm {

struct Syscall {
  long number = 0;
  long arguments[6] = {};
};

enum class Verb : uint8_t {
  kOpen,
  kOpenHow,  // openat2: the flags lie in memory, at values[0]
  kAccess,
  kMakeDirectory,
  kMakeNode,
  kMakeSymlink,
  kUnlink,
  kRename,
  kLink,
  kTruncate,
  // Landlock covers none of the rest.
  kChmod,
  kChown,
  kUtime,
  kUtimes,
  kUtimens,
  kSetXattr,
  kRemoveXattr,
};

constexpr bool is_metadata(Verb verb) { return verb >= Verb::kChmod; }

struct FileSyscall {
  long number;
  Verb verb;
  // A letter for each argument: d directory, p path, D and P the same for the second end, F descriptor,
  // f flags, m mode, v any other value.
  const char* layout;
  int implied_flags = 0;
};

std::span<const FileSyscall> file_syscalls();

// How the last name of a path is treated.
enum class Lookup : uint8_t {
  kFollow,
  kNoFollow,  // but a trailing slash follows
  kEntry,     // the directory entry itself, for calls that make, remove or move one
};

struct PathArgument {
  int directory = AT_FDCWD;
  uint64_t address = 0;
  Lookup lookup = Lookup::kEntry;
  bool may_be_empty = false;   // AT_EMPTY_PATH
  bool in_root = false;        // openat2's RESOLVE_IN_ROOT: `directory` stands for "/"
  bool creates = false;        // O_CREAT: a trailing slash is EISDIR, before the last name is looked at
  bool is_descriptor = false;  // there is no path: `directory` is the file
};

struct FileCall {
  Verb verb = Verb::kOpen;
  PathArgument first;
  PathArgument second;
  int flags = 0;
  mode_t mode = 0;
  uint64_t values[4] = {};

  bool has_second() const { return verb == Verb::kRename || verb == Verb::kLink; }
  bool truncates() const { return verb == Verb::kTruncate || (opens() && (flags & O_TRUNC) != 0); }
  bool appends() const {
    return opens() && (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND);
  }
  bool opens() const { return verb == Verb::kOpen || verb == Verb::kOpenHow; }
};

// False if the call is not in the table.
bool decode(const Syscall& syscall, FileCall& call);

// For openat2, once its flags have been read.
void set_open_flags(FileCall& call, int flags, mode_t mode);

// The errno with which the kernel refuses a call's flags or mode before it looks at any path, or 0.
int check_arguments(const FileCall& call);

// How a path ended, beyond the file that it led to.
struct PathEnding {
  enum Last : uint8_t { kName, kDot, kDotDot, kRoot };
  Last last = kName;
  bool slash = false;
  bool too_long = false;        // the last name of a Lookup::kEntry is; rename reports other faults first
  bool parent_removed = false;  // such a directory holds nothing and takes nothing
};

// What a call will come to, whatever the policy says.
struct Prospect {
  // The kernel would answer with `error`, or with success if that is 0, and change nothing.
  bool foregone = false;
  // Otherwise: the errno to give in place of a refusal, since the call was going to fail anyway.
  int error = 0;
};

// Sets the op of an action whose ends have been resolved.
Prospect describe(const FileCall& call, PathEnding first, PathEnding second, Action& action);

}  // namespace berm
