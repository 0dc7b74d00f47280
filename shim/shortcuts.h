#pragma once

// The reads and scratch changes that make up most of a program's calls, decided without resolving the path
// name by name. openat2 with RESOLVE_NO_SYMLINKS proves, in the open itself, that the path as written is the
// real one.

#include <climits>

#include "policy/engine/file_call.h"
#include "shim/context.h"
#include "shim/kernel.h"

namespace berm::shim {

// The caller must take the full path: nothing was done.
inline constexpr long kUndecided = LONG_MIN;

// For an open that changes nothing. The result, unless the file may be hidden.
long open_if_readable(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel);

// For a call that has just found its file. False if that cannot be told cheaply.
bool is_plainly_readable(const Context& run, const FileCall& call);

// Preload mode, for a call that may change a file. The result, if the file is plainly in scratch.
long change_if_scratch(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel);

// chdir or fchdir. The shortcut for reads must hear of it.
long change_directory(const Syscall& syscall);

}  // namespace berm::shim
