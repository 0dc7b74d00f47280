#pragma once

// What the shim reads from /proc.

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "shim/memory.h"

namespace berm::shim {

// The NUL-separated words of a file as a null-terminated array, in pages that are never freed. `room` further
// pointers may be put before the first. Null on failure.
char** read_words(const char* path, size_t room);

// False for a thread that is gone, or a zombie.
bool thread_lives(pid_t tid);

// Replaces `text` with what the kernel calls a descriptor, or the working directory for AT_FDCWD.
long descriptor_name(int fd, Text& text);

}  // namespace berm::shim
