#pragma once

// The one skeleton behind every hook that names a file.

#include "policy/engine/file_call.h"
#include "shim/hook.h"
#include "shim/kernel.h"

namespace berm::shim {

// Makes a call from the table in file_call.h, if the policy lets it happen.
long guard(const Syscall& syscall, Cancel cancel = Cancel::kNo);

// The same, for a hook to return.
template <typename... Arguments>
int guarded(long number, Arguments... arguments) {
  return finish(guard(make_syscall(number, arguments...)));
}

inline long guarded_open(int directory, const char* path, int flags, mode_t mode = 0,
                         Cancel cancel = Cancel::kNo) {
  return guard(make_syscall(SYS_openat, directory, path, flags, mode), cancel);
}

// Preload mode: treats binding a unix socket to `path` as making a file there.
long guard_bind(const Syscall& syscall, const char* path);

}  // namespace berm::shim
