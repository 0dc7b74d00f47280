#pragma once

#include <sys/stat.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// The entries of git's index, versions 2 to 4, split or sparse. Making one only opens the file: git replaces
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

  // The same, or nothing if the answer would take time that grows with the repository.
  std::optional<bool> tracks_if_quick(std::string_view path);

  // The id of the blob that git made of the file with this status, if it has not changed since. The file is
  // found by its inode, since a split index does not name the entries that it has refreshed.
  std::optional<std::string> blob_of(const struct stat& status);

 private:
  // What git noted of a file, cut to 32 bits as the index has it.
  struct Seen {
    uint32_t inode;
    uint32_t size;
    uint64_t written;
    uint64_t changed;
    std::array<char, 32> id;
  };

  void note_seen(std::string_view entry);
  bool read_entries(std::string_view bytes, bool may_be_split);

  std::string git_dir_;
  size_t hash_size_;
  bool fold_case_;
  Fd file_;
  struct stat status_ {};
  bool damaged_;
  int searches_ = 0;
  std::vector<Seen> seen_;                // by inode
  std::string names_;                     // each ends in a NUL
  std::vector<std::string_view> sorted_;  // views of names_
  std::vector<std::string> opaque_;       // submodules, and the directories of a sparse index
};

}  // namespace berm
