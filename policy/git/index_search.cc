#include "policy/git/index_search.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "policy/git/index_format.h"

namespace berm {
namespace {

using namespace index_format;

constexpr uint32_t kSubmodule = 0160000;

struct Entry {
  size_t offset = 0;
  size_t size = 0;  // 0 if no entry starts here
  uint32_t mode = 0;
  std::string name;
};

class Search {
 public:
  Search(int fd, size_t hash_size) : fd_(fd), hash_size_(hash_size) {}

  std::optional<bool> tracks(const std::string& path) {
    if (!find_end()) return std::nullopt;
    bool found = first_from(path).name == path || first_from(path + "/").name.starts_with(path + "/");
    for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      const std::string above = path.substr(0, slash);
      // A conflict gives a name up to three entries.
      for (Entry entry = first_from(above); entry.size != 0 && entry.name == above;
           entry = entry_at(entry.offset + entry.size)) {
        found = found || entry.mode == kSubmodule;
      }
    }
    return lost_ ? std::nullopt : std::optional(found);
  }

 private:
  static constexpr size_t kLongestEntry = 4200;
  static constexpr size_t kShortWalk = 2048;

  // At least kLongestEntry bytes, unless the file ends.
  std::string_view bytes_at(size_t offset) {
    if (window_.empty() || offset < window_start_ || offset > window_start_ + kLongestEntry) {
      window_.resize(2 * kLongestEntry);
      window_.resize(
          std::max<ssize_t>(pread(fd_, window_.data(), window_.size(), static_cast<off_t>(offset)), 0));
      window_start_ = offset;
    }
    return std::string_view(window_).substr(std::min(offset - window_start_, window_.size()));
  }

  // Entries bear no mark, but other bytes do not have a mode, a length and padding that all fit.
  Entry entry_at(size_t offset) {
    const std::string_view bytes = bytes_at(offset);
    Entry none{.offset = offset};
    size_t fixed = kStatSize + hash_size_ + 2;
    if (bytes.size() < fixed + 2) return none;
    const uint32_t mode = big_endian(bytes.substr(kModeOffset, 4));
    if (mode != (S_IFREG | 0644) && mode != (S_IFREG | 0755) && mode != S_IFLNK && mode != kSubmodule)
      return none;
    const uint32_t flags = big_endian(bytes.substr(fixed - 2, 2));
    if ((flags & kHasMoreFlags) != 0) fixed += 2;
    const size_t length = flags & kNameLength;
    const size_t size = padded_entry_size(fixed, length);
    if (length == 0 || bytes.find('\0', fixed) != fixed + length || size > bytes.size() ||
        bytes.find_first_not_of('\0', fixed + length) < size) {
      return none;
    }
    return {offset, size, mode, std::string(bytes.substr(fixed, length))};
  }

  // The first entry whose name is not less than `key`, or with no key what follows the last.
  Entry walk_to(std::optional<std::string_view> key) {
    const auto comes_before = [&](const Entry& entry) {
      return entry.size != 0 && (!key || entry.name < *key);
    };
    size_t low = kHeaderSize;  // always where an entry starts
    for (size_t high = end_; high > low + kShortWalk;) {
      const size_t middle = low + ((high - low) / 2 & ~size_t{7});
      Entry entry = entry_at(middle);
      while (entry.size == 0 && entry.offset < middle + kShortWalk / 2) entry = entry_at(entry.offset + 8);
      if (comes_before(entry)) {
        low = entry.offset;
      } else {
        high = middle;
      }
    }
    Entry entry = entry_at(low);
    while (comes_before(entry)) entry = entry_at(entry.offset + entry.size);
    return entry;
  }

  Entry first_from(std::string_view key) {
    Entry entry = walk_to(key);
    lost_ = lost_ || (entry.size == 0 && entry.offset != end_);
    return entry;
  }

  // Whether the entries are followed by extensions that change nothing, and those by the checksum.
  bool find_end() {
    using namespace std::string_view_literals;
    struct stat status {};
    const std::string_view header = bytes_at(0).substr(0, 8);
    if (fstat(fd_, &status) != 0 || (header != "DIRC\0\0\0\2"sv && header != "DIRC\0\0\0\3"sv)) return false;
    const auto size = static_cast<size_t>(status.st_size);
    end_ = size;
    size_t at = end_ = walk_to(std::nullopt).offset;
    while (at + hash_size_ < size) {
      const std::string_view extension = bytes_at(at);
      // Those that a reader may skip start with a capital.
      if (extension.size() < kExtensionHeaderSize || extension[0] < 'A' || extension[0] > 'Z') return false;
      at += kExtensionHeaderSize + big_endian(extension.substr(4, 4));
    }
    return at + hash_size_ == size;
  }

  const int fd_;
  const size_t hash_size_;
  std::string window_;
  size_t window_start_ = 0;
  size_t end_ = 0;  // of the entries
  bool lost_ = false;
};

}  // namespace

std::optional<bool> search_index(int fd, size_t hash_size, std::string_view path) {
  return Search(fd, hash_size).tracks(std::string(path));
}

}  // namespace berm
