#pragma once

// Other processes' descriptors where they cannot be copied, as under Docker's default seccomp profile.

#include <sys/types.h>

#include <optional>

#include "policy/support/fd.h"

namespace berm {

// Whether pidfd_getfd may be called at all.
bool can_copy_descriptors();

// Its open flags, with O_CLOEXEC. Nothing, with errno set, if it is not open.
std::optional<int> flags_of_descriptor(pid_t tid, int fd);

// The file behind it, as O_PATH. Like a call on the descriptor, this fails with EBADF if that is O_PATH
// itself.
Fd pin_descriptor(pid_t tid, int fd);

// A way to add to what it writes to, if that is a pipe or this process's own stderr.
Fd reopen_for_writing(pid_t tid, int fd);

}  // namespace berm
