#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// The paths in git's index, versions 2 to 4, split or sparse. Making one only opens the file: git replaces
// its index by a rename, so the descriptor goes on showing the index as it was then. Not thread-safe.
class GitIndex {
 public:
  // `hash_size` is 20 for SHA-1 and 32 for SHA-256.
  GitIndex(const std::string& git_dir, size_t hash_size, bool fold_case);

  // Reads the index, if that has not happened yet.
  void load();

  // Whether a path from the work tree's top is tracked, holds something tracked, or lies in a submodule.
  // An index that cannot be read tracks everything.
  bool tracks(std::string_view path);

 private:
  bool read_entries(std::string_view bytes, bool may_be_split);

  std::string git_dir_;
  size_t hash_size_;
  bool fold_case_;
  Fd file_;
  bool damaged_;
  int searches_ = 0;
  std::string names_;                     // each ends in a NUL
  std::vector<std::string_view> sorted_;  // views of names_
  std::vector<std::string> opaque_;       // submodules, and the directories of a sparse index
};

}  // namespace berm
