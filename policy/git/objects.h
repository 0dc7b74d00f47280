#pragma once

// Which objects a repository has. libgit2 1.5 is passed over: it opens no SHA-256 repository and no split or
// sparse index, and loading it takes longer than all of berm's start.

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

std::string hex_of(std::string_view bytes);

// The raw SHA-1 or SHA-256 of the two parts, by `hash_size`.
std::string digest_of(size_t hash_size, std::string_view head, std::string_view rest);

inline std::string blob_id(size_t hash_size, std::string_view content) {
  return digest_of(hash_size, "blob " + std::to_string(content.size()) + '\0', content);
}

// Looks at the disk for each question, so it never answers from before a `git gc`. Thread-safe.
class ObjectStore {
 public:
  // With `born_before`, a time of day, it sees only the files of objects that were made earlier.
  explicit ObjectStore(const std::string& common_dir, std::optional<uint64_t> born_before = std::nullopt);

  // Loose or packed, here or in an alternate.
  bool contains(std::string_view id);

  // Whether git-lfs keeps a copy of this content.
  bool contains_large(std::string_view content) const;

 private:
  bool contains_in(const std::string& directory, std::string_view id, int depth);
  bool sees(const std::string& file) const;

  const std::string common_dir_;
  const std::optional<uint64_t> born_before_;
  std::mutex mutex_;
  std::string last_pack_;  // the index that had the last object, and so probably has the next
};

// Whether a path in a git directory names a loose object, a pack or a file of git-lfs.
bool is_object_file(std::string_view path);

}  // namespace berm
