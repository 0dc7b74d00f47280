#pragma once

#include <compare>
#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_set>

namespace berm {

// An absolute path in one word, for an undo holds several for each of very many files. It lives as long as
// its PathPool, and is ordered as its text is.
class ShortPath {
 public:
  ShortPath() = default;

  explicit operator bool() const { return parts_ != nullptr; }
  // With its final slash.
  std::string_view directory() const { return parts_ != nullptr ? *parts_->directory : std::string_view(); }
  std::string_view name() const { return parts_ != nullptr ? parts_->name : ""; }
  std::string text() const { return std::string(directory()).append(name()); }

  std::strong_ordering operator<=>(ShortPath other) const { return compare(other.directory(), other.name()); }
  std::strong_ordering operator<=>(std::string_view other) const { return compare(other, ""); }
  bool operator==(ShortPath other) const { return parts_ == other.parts_ || std::is_eq(*this <=> other); }
  bool operator==(std::string_view other) const { return std::is_eq(*this <=> other); }

 private:
  friend class PathPool;
  struct Parts {
    const std::string* directory;
    const char* name;
  };

  explicit ShortPath(const Parts* parts) : parts_(parts) {}
  std::strong_ordering compare(std::string_view start, std::string_view rest) const;

  const Parts* parts_ = nullptr;
};

class PathPool {
 public:
  ShortPath add(std::string_view path);

 private:
  std::unordered_set<std::string> directories_;
  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace berm
