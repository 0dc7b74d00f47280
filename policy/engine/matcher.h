#pragma once

// Matches real paths against an image's rules, at a cost that follows the path's length and not the number
// of rules. Signal-safe.

#include <cstdint>
#include <string_view>

#include "policy/engine/action.h"
#include "policy/engine/hash.h"
#include "policy/engine/image.h"

namespace berm {

// `*` is any run of bytes and `?` any one byte; everything else stands for itself.
bool glob_matches(std::string_view pattern, std::string_view name);

// Where the matcher stands after the names of a path.
class Cursor {
 public:
  explicit Cursor(const Image& image);  // at "/"
  Cursor(const Image& image, std::string_view path);

  void descend(std::string_view name);
  // Descends by each name of a path that has no "..".
  void walk(std::string_view path);

  const Match& match() const { return match_; }

  // Whether any rule that could still match beneath has this NodeFlag.
  bool has(NodeFlag flag) const;

  // Whether every path beneath the two is classed alike.
  bool same_beneath(const Cursor& other) const;

 private:
  // A path that keeps more patterns than this alive at once is denied.
  static constexpr uint32_t kMaxActive = 32;

  friend struct Bookmark;

  void start();
  void activate(uint32_t index);
  void settle();

  const Image* image_;
  Match match_;
  uint32_t count_ = 0;
  bool overflowed_ = false;
  uint32_t active_[kMaxActive];
};

// Most paths lie in the workspace, so the image holds the cursor for it, just after its header. The
// workspace's path follows this.
struct Bookmark {
  static constexpr size_t kOffset = sizeof(Image);

  // `image` must not have its bookmark yet.
  Bookmark(const Image& image, std::string_view path) : cursor(image, path), length(path.size()) {
    cursor.image_ = nullptr;
  }

  Cursor cursor;
  size_t length;  // 0 if there is none
};

Match match_path(const Image& image, std::string_view path);

// Whether one name matches an edge of kTempRoot or kDenyLeafRoot.
bool name_matches(const Image& image, uint32_t root, std::string_view name);

inline uint64_t name_bit(std::string_view name) {
  return uint64_t{1} << ((name.size() * 11 + (name.empty() ? 0 : name.back())) & 63);
}

// Where an edge lies in the table, given the hash_text(…, 0) of its name or anchor.
inline uint64_t edge_hash(uint32_t parent, Anchor anchor, uint64_t text_hash) {
  return text_hash + (uint64_t{parent} << 2 | static_cast<uint64_t>(anchor)) * 0x9e3779b97f4a7c15;
}

}  // namespace berm
