#include "policy/git/index.h"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "policy/git/index_format.h"
#include "policy/git/index_search.h"
#include "policy/git/objects.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

using namespace index_format;

constexpr size_t kMaxIndexSize = 1 << 30;

// Version 4 starts a name with the number of bytes to drop from the one before it.
size_t take_varint(std::string_view& bytes) {
  size_t value = 0;
  while (!bytes.empty() && value < kMaxIndexSize) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    value += byte & 0x7f;
    if (byte < 0x80) return value;
    value = (value + 1) << 7;
  }
  return SIZE_MAX;
}

uint64_t as_in_index(const timespec& time) {
  return uint64_t{static_cast<uint32_t>(time.tv_sec)} << 32 | static_cast<uint32_t>(time.tv_nsec);
}

void fold(std::string& text) {
  for (char& c : text) c = static_cast<char>(tolower(static_cast<unsigned char>(c)));
}

}  // namespace

GitIndex::GitIndex(const std::string& git_dir, size_t hash_size, bool fold_case)
    : git_dir_(git_dir),
      hash_size_(hash_size),
      fold_case_(fold_case),
      file_(open_plain_file(join_path(git_dir, "index"))),
      damaged_(file_ ? fstat(file_.get(), &status_) != 0 : errno != ENOENT) {}

void GitIndex::load() {
  if (!file_) return;
  const auto bytes = read_all(file_.get(), kMaxIndexSize);
  file_.reset();
  damaged_ = !bytes || !read_entries(*bytes, true);
  if (damaged_) return;
  if (fold_case_) {
    fold(names_);
    std::for_each(opaque_.begin(), opaque_.end(), fold);
  }
  for (size_t at = 0; at < names_.size(); at += sorted_.back().size() + 1) sorted_.emplace_back(&names_[at]);
  if (!std::is_sorted(sorted_.begin(), sorted_.end())) std::sort(sorted_.begin(), sorted_.end());
  std::sort(opaque_.begin(), opaque_.end());
  // A split index's own entries came first, and outdate those of the shared one.
  std::ranges::stable_sort(seen_, {}, &Seen::inode);
}

void GitIndex::note_seen(std::string_view entry) {
  const auto number = [&](size_t offset) { return big_endian(entry.substr(offset, 4)); };
  const auto time = [&](size_t offset) { return uint64_t{number(offset)} << 32 | number(offset + 4); };
  const uint32_t flags = big_endian(entry.substr(kStatSize + hash_size_, 2));
  const uint32_t more_flags = big_endian(entry.substr(kStatSize + hash_size_ + 2));
  if ((flags & kStage) != 0 || (more_flags & kIntentToAdd) != 0) return;
  Seen& seen = seen_.emplace_back(
      Seen{number(kInodeOffset), number(kSizeOffset), time(kWriteTimeOffset), time(kChangeTimeOffset)});
  entry.copy(seen.id.data(), hash_size_, kStatSize);
}

std::optional<std::string> GitIndex::blob_of(const struct stat& status) {
  load();
  const auto inode = static_cast<uint32_t>(status.st_ino);
  const auto seen = std::ranges::lower_bound(seen_, inode, {}, &Seen::inode);
  if (damaged_ || seen == seen_.end() || seen->inode != inode) return std::nullopt;
  const bool same = seen->size == static_cast<uint32_t>(status.st_size) &&
                    seen->written == as_in_index(status.st_mtim) &&
                    seen->changed == as_in_index(status.st_ctim);
  // A file as new as the index may have been written again within the same tick of the clock.
  const bool racy = seen->written >= as_in_index(status_.st_mtim);
  if (!same || racy) return std::nullopt;
  return std::string(seen->id.data(), hash_size_);
}

bool GitIndex::read_entries(std::string_view bytes, bool may_be_split) {
  if (bytes.size() < kHeaderSize + hash_size_ || !bytes.starts_with("DIRC")) return false;
  const uint32_t version = big_endian(bytes.substr(4, 4));
  uint32_t count = big_endian(bytes.substr(8, 4));
  if (version < 2 || version > 4) return false;
  bytes = bytes.substr(kHeaderSize, bytes.size() - kHeaderSize - hash_size_);
  for (std::string name; count > 0; --count) {
    size_t fixed = kStatSize + hash_size_ + 2;
    if (bytes.size() < fixed + 2) return false;
    const uint32_t mode = big_endian(bytes.substr(kModeOffset, 4));
    if ((big_endian(bytes.substr(fixed - 2, 2)) & kHasMoreFlags) != 0) fixed += 2;
    note_seen(bytes.substr(0, fixed));
    bytes.remove_prefix(fixed);
    const size_t dropped = version == 4 ? take_varint(bytes) : name.size();
    const size_t length = bytes.find('\0');
    if (dropped > name.size() || length == std::string_view::npos) return false;
    name.erase(name.size() - dropped).append(bytes.substr(0, length));
    const size_t padded = version == 4 ? length + 1 : padded_entry_size(fixed, length) - fixed;
    if (padded > bytes.size() || names_.size() > kMaxIndexSize) return false;
    bytes.remove_prefix(padded);
    names_.append(name).push_back('\0');
    if (!S_ISREG(mode) && !S_ISLNK(mode)) opaque_.push_back(name.substr(0, name.find_last_not_of('/') + 1));
  }
  while (may_be_split && bytes.size() >= kExtensionHeaderSize) {
    const std::string_view data = bytes.substr(kExtensionHeaderSize, big_endian(bytes.substr(4, 4)));
    const std::string_view hash = data.substr(0, hash_size_);
    // A split index also lists what it has dropped from the shared one. Those paths count as tracked here.
    if (bytes.starts_with("link") && hash.find_first_not_of('\0') != std::string_view::npos) {
      const auto shared = read_plain_file(join_path(git_dir_, "sharedindex." + hex_of(hash)), kMaxIndexSize);
      return shared && read_entries(*shared, false);
    }
    bytes.remove_prefix(kExtensionHeaderSize + data.size());
  }
  return true;
}

std::optional<bool> GitIndex::tracks_if_quick(std::string_view path) {
  constexpr off_t kSmallIndex = 128 << 10;
  if (!file_) return tracks(path);
  if (const auto found = fold_case_ ? std::nullopt : search_index(file_.get(), hash_size_, path))
    return found;
  // The entries of a split index lie in a second file.
  off_t size = status_.st_size;
  for (const DirectoryEntry& entry : list_directory(git_dir_).value_or(std::vector<DirectoryEntry>())) {
    struct stat shared {};
    if (entry.name.starts_with("sharedindex.") && stat(join_path(git_dir_, entry.name).c_str(), &shared) == 0)
      size = std::max(size, shared.st_size);
  }
  return size <= kSmallIndex ? std::optional(tracks(path)) : std::nullopt;
}

bool GitIndex::tracks(std::string_view path) {
  // A run that asks about many paths is better served from memory.
  constexpr int kMostSearches = 32;
  if (file_ && !fold_case_ && ++searches_ <= kMostSearches) {
    if (const auto found = search_index(file_.get(), hash_size_, path)) return *found;
  }
  load();
  if (damaged_) return true;
  std::string key(path);
  if (fold_case_) fold(key);
  if (std::binary_search(sorted_.begin(), sorted_.end(), key)) return true;
  key += '/';
  const auto next = std::lower_bound(sorted_.begin(), sorted_.end(), key);
  if (next != sorted_.end() && next->starts_with(key)) return true;
  for (size_t slash = key.find('/'); slash != std::string::npos; slash = key.find('/', slash + 1)) {
    if (std::binary_search(opaque_.begin(), opaque_.end(), std::string_view(key).substr(0, slash)))
      return true;
  }
  return false;
}

}  // namespace berm
