#pragma once

#include <fcntl.h>

#include <cstddef>
#include <optional>
#include <string>

#include "policy/support/fd.h"

namespace berm {

// Opens a regular file for reading, and never waits on a FIFO. Anything else fails with EINVAL, or EISDIR.
Fd open_plain_file(const std::string& path, int flags = 0);

// A regular file's content; nothing, with errno set, if it cannot be read or is over `limit` (EFBIG).
std::optional<std::string> read_plain_file(const std::string& path, size_t limit, int flags = 0);

}  // namespace berm
