#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// Up to `limit` bytes of a file; nothing, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path, size_t limit = SIZE_MAX);
std::optional<std::string> read_all(int fd, size_t limit = SIZE_MAX);

// False, with errno set, on failure.
bool write_all(int fd, std::string_view bytes);

// Replaces `path` in one step, so that a reader sees the old content or the new. Throws Error.
void replace_file(const std::string& path, std::string_view bytes, mode_t mode = 0600);

// Like `mkdir -p`. Throws Error.
void make_directories(const std::string& path, mode_t mode = 0700);

// Like `rm -rf`: follows no symlink, and opens up directories that are not writable.
bool remove_tree(const std::string& name, int directory = AT_FDCWD);

struct DirectoryEntry {
  std::string name;
  unsigned char type;  // DT_REG, DT_DIR and so on; never DT_UNKNOWN
};

// The entries of a directory without "." and "..", or nothing with errno set. A final symlink is refused.
std::optional<std::vector<DirectoryEntry>> list_directory(const std::string& name, int directory = AT_FDCWD);

std::optional<std::string> read_link(const std::string& name, int directory = AT_FDCWD);

// An O_PATH descriptor of the file; or none, also if a symlink lies on the way or at the end.
Fd pin_as_named(const std::string& path);

// Lets this process have as many descriptors open as it may.
void raise_descriptor_limit();

// When the file was made, since 1970; nothing if its file system does not say. A last symlink is not
// followed.
std::optional<uint64_t> birth_time_ns(const std::string& path);

// Whether any process has the file open for writing. No, where the kernel will not tell.
bool is_open_for_writing(int fd);

// "/proc/self/fd/N".
std::string descriptor_path(int fd);

// The absolute path with every symlink resolved, dangling ones too. Names that do not exist are kept.
std::string real_path(std::string_view path);

}  // namespace berm
