#pragma once

// Which files git would run as hooks. All paths are real and absolute.

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "policy/git/layout.h"

namespace berm {

// One of the names in githooks(5).
bool is_hook_name(std::string_view name);

// Samples, ignore files and notes, which nothing runs.
bool is_inert(std::string_view name);

// Where this repository's git looks for hooks.
std::string hooks_directory(const GitLayout& layout);

// That directory and all that belongs to it: husky points git at `.husky/_`, and keeps the scripts above.
std::string hooks_root(const std::string& directory);

// Thread-safe.
class HookPlaces {
 public:
  struct Place {
    std::string root;
    bool in_git_directory = false;
    bool is_own = false;  // of the workspace's repository
  };

  explicit HookPlaces(const std::string& workspace);

  // The hooks that `path` is among, or is the directory of. It is cheap for a path that looks like neither.
  std::optional<Place> around(std::string_view path);

  // The workspace's own: its directories of hooks, and the scripts that its hooks are symlinks to.
  std::set<std::string> own_roots();
  bool is_in_own_root(std::string_view path);

  // A repository has been told to take its hooks from there.
  void add(const std::string& root);

 private:
  std::optional<Place> in_git_directory(std::string_view path) const;
  bool may_be_configured(std::string_view path);

  const std::optional<GitLayout> own_;
  std::mutex mutex_;
  std::set<std::string> roots_;
  std::set<std::string> names_ = {".husky"};  // of the roots, which other work trees have too
};

}  // namespace berm
