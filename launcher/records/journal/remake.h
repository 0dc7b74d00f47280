#pragma once

// Giving one file its old content and metadata. Those that return a number return 0 or an errno.

#include <cerrno>
#include <cstdint>
#include <string>

#include "launcher/records/journal/view.h"

namespace berm {

inline int error_of(int result) { return result == 0 ? 0 : errno; }

int set_time(const std::string& path, int64_t modified_ns);

// A directory stays open to its owner, and `mode` is left holding the permissions that are due.
int set_metadata(const FileAt& place, const FileState& wanted, mode_t& mode);

// A failure leaves the file as it was, or else `emptied`.
int overwrite(const Extent& content, int to, bool& emptied);

// For anything but a directory. A failure leaves no file.
int make_file(const FileAt& place, const FileState& wanted, const Extent& content);

// For a disk with no room for a second copy: moves the kept version itself. Returns whether it could.
bool take_from_store(const FileAt& place, const File& file);

}  // namespace berm
