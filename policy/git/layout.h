#pragma once

// Where a repository keeps its files, found without running git.

#include <optional>
#include <string>

namespace berm {

// All are real paths.
struct GitLayout {
  std::string work_tree;
  std::string git_dir;     // HEAD and the index of this work tree
  std::string common_dir;  // objects, refs, config and hooks; differs from git_dir in a linked worktree
  bool pointer = false;    // work_tree/.git is a file or a symlink that names git_dir
  // Whether the git directories acknowledge this work tree. A pointer alone proves nothing, since whoever
  // can write to a directory can aim one at any repository.
  bool confirmed = true;
};

// The repository whose work tree has exactly this top.
std::optional<GitLayout> git_layout_at(const std::string& work_tree);

// The repository whose work tree holds this real path. $GIT_DIR is not consulted, and a repository above
// `directory` that belongs to a stranger is passed over.
std::optional<GitLayout> find_git_layout(const std::string& directory);

}  // namespace berm
