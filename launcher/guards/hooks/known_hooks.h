#pragma once

// Hooks whose content the run did not choose.

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berm {

struct HookFile {
  std::optional<std::string> content;  // the target, of a symlink; nothing if it is too large or unreadable
  mode_t mode = 0;

  bool has_content_of(const std::optional<HookFile>& other) const {
    return content && other && content == other->content && S_ISLNK(mode) == S_ISLNK(other->mode);
  }
};

// Nothing if the path is missing or a directory.
std::optional<HookFile> read_hook(const std::string& path);

// What git-lfs or husky writes at this path: a few lines that hand over to the tool or to the project.
bool is_stock_hook(const std::string& path, const HookFile& file);

// Whether the repository around `path` had this content before `time_ns`.
bool was_in_git(const std::string& path, const HookFile& file, uint64_t time_ns);

// Whether the directory has an entry by the name of a hook.
bool has_hooks(const std::string& directory);

// Every file beneath `root` that could be run; nothing if there are too many to be hooks.
std::optional<std::vector<std::string>> scripts_in(const std::string& root);

}  // namespace berm
