#include "policy/git/layout.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "policy/git/config.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

std::string resolve(std::string_view path, std::string_view directory) {
  return real_path(path.starts_with('/') ? std::string(path) : join_path(directory, path));
}

// The real path that a one-line file names after `prefix`, or "".
std::string follow_pointer(const std::string& file, std::string_view prefix = "") {
  std::string text = read_plain_file(file, PATH_MAX).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (text.size() <= prefix.size() || !text.starts_with(prefix)) return "";
  return resolve(std::string_view(text).substr(prefix.size()), parent_of(file));
}

bool has(const std::string& directory, std::string_view name) {
  return faccessat(AT_FDCWD, join_path(directory, name).c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool is_confirmed(const GitLayout& layout) {
  if (layout.git_dir != layout.common_dir) {
    return parent_of(layout.git_dir) == join_path(layout.common_dir, "worktrees") &&
           follow_pointer(join_path(layout.git_dir, "gitdir")) == join_path(layout.work_tree, ".git");
  }
  if (is_within(layout.git_dir, layout.work_tree)) return layout.git_dir != layout.work_tree;
  // A submodule's config names its work tree. A sparse checkout moves that key to config.worktree.
  for (const char* name : {"config", "config.worktree"}) {
    for (const GitConfigEntry& entry : read_git_config_file(join_path(layout.git_dir, name))) {
      if (entry.key == "core.worktree" && resolve(entry.value, layout.git_dir) == layout.work_tree)
        return true;
    }
  }
  return false;
}

std::optional<GitLayout> layout_at(const std::string& work_tree, mode_t mode) {
  const std::string entry = join_path(work_tree, ".git");
  GitLayout layout{.work_tree = work_tree, .git_dir = entry, .pointer = !S_ISDIR(mode)};
  if (layout.pointer) layout.git_dir = follow_pointer(entry, "gitdir: ");
  if (layout.git_dir.empty() && S_ISLNK(mode)) layout.git_dir = real_path(entry);
  if (layout.git_dir.empty() || !has(layout.git_dir, "HEAD")) return std::nullopt;
  layout.common_dir = follow_pointer(join_path(layout.git_dir, "commondir"));
  if (layout.common_dir.empty()) layout.common_dir = layout.git_dir;
  if (!has(layout.common_dir, "objects") || !has(layout.common_dir, "refs")) return std::nullopt;
  layout.confirmed = is_confirmed(layout);
  return layout;
}

bool is_familiar(uid_t owner, const std::string& directory) {
  struct stat status {};
  return owner == geteuid() || (stat(directory.c_str(), &status) == 0 && status.st_uid == owner);
}

}  // namespace

std::optional<GitLayout> git_layout_at(const std::string& work_tree) {
  struct stat status {};
  if (lstat(join_path(work_tree, ".git").c_str(), &status) != 0) return std::nullopt;
  return layout_at(work_tree, status.st_mode);
}

std::optional<GitLayout> find_git_layout(const std::string& directory) {
  for (std::string at = directory;; at = std::string(parent_of(at))) {
    struct stat status {};
    if (lstat(join_path(at, ".git").c_str(), &status) == 0 &&
        (at == directory || is_familiar(status.st_uid, directory))) {
      if (auto layout = layout_at(at, status.st_mode)) return layout;
    }
    if (at.size() <= 1) return std::nullopt;
  }
}

}  // namespace berm
