#include "launcher/records/journal/imprint.h"

#include <algorithm>
#include <optional>

#include "launcher/records/journal/database.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool may_be_index(std::string_view path) { return name_of(path) == "index"; }

uint32_t big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

// The mode, object, flags and name of each entry, by gitformat-index(5). Nothing if it does not parse.
std::optional<std::string> staged_entries(std::string_view index, size_t hash_size) {
  constexpr size_t kHeader = 12;
  constexpr size_t kModeOffset = 24;
  constexpr size_t kHashOffset = 40;
  constexpr uint16_t kExtended = 0x4000;
  constexpr uint16_t kLengthMask = 0xfff;
  if (index.size() < kHeader || !index.starts_with("DIRC")) return std::nullopt;
  const bool shares_prefixes = big_endian(index.substr(4, 4)) == 4;
  auto count = big_endian(index.substr(8, 4));
  index.remove_prefix(kHeader);
  std::string staged;
  for (size_t name_size = 0; count > 0; --count) {
    size_t at = kHashOffset + hash_size + 2;
    if (index.size() <= at + 2) return std::nullopt;
    const uint32_t flags = big_endian(index.substr(at - 2, 2));
    if ((flags & kExtended) != 0) at += 2;
    // Version 4 first says how much of the previous name to drop.
    size_t dropped = name_size;
    for (bool more = shares_prefixes, first = true; more && at < index.size(); first = false) {
      const auto byte = static_cast<unsigned char>(index[at++]);
      dropped = (first ? 0 : (dropped + 1) << 7) | (byte & 0x7f);
      more = byte >= 0x80;
    }
    const size_t end = index.find('\0', at);
    if (end == std::string_view::npos || dropped > name_size) return std::nullopt;
    name_size += end - at - dropped;
    if (std::min<size_t>(name_size, kLengthMask) != (flags & kLengthMask)) return std::nullopt;
    staged.append(index.substr(kModeOffset, 4)).append(index.substr(kHashOffset, end + 1 - kHashOffset));
    index.remove_prefix(std::min(index.size(), shares_prefixes ? end + 1 : (end + 8) / 8 * 8));
  }
  return staged;
}

// The largest file at this path whose digest is worth taking.
uint64_t digest_limit(std::string_view path) { return may_be_index(path) ? 32 << 20 : 1 << 20; }

// For git's index, this covers what is staged and not the cached file times, which `git status` rewrites.
uint64_t imprint_digest(std::string_view path, std::string_view content) {
  if (may_be_index(path)) {
    // The index does not say whether objects are named by SHA-1 or SHA-256.
    for (const size_t hash_size : {20, 32}) {
      if (const auto staged = staged_entries(content, hash_size)) return digest_of(*staged);
    }
  }
  return digest_of(content);
}

}  // namespace

Entry Imprinter::imprint(const std::string& path, FileState state, int fd) {
  Entry entry{.step = Step::kImprint, .path = path, .state = std::move(state)};
  if (fd < 0) return entry;
  const uint64_t size = entry.state.size;
  const bool affordable =
      files_left_ > 0 && size <= bytes_left_ && path.find(".git/objects/") == std::string::npos;
  if (size > 0 && size <= digest_limit(path) && (affordable || may_be_index(path))) {
    if (const auto content = read_extent({fd, 0, size})) entry.digest = imprint_digest(path, *content);
    if (affordable) {
      --files_left_;
      bytes_left_ -= size;
    }
  }
  if (may_belong_to_database(path, entry.state)) entry.database = digest_of_database(database_of(path));
  return entry;
}

// A database's three files come one after another, and share the digest.
uint64_t Imprinter::digest_of_database(const std::string& path) {
  const FileAt log_at{.name = path + "-wal"};
  const FileState log = observe(log_at).value_or(FileState());
  if (!log.is_file()) return 0;
  const FileState main = observe({.name = path}).value_or(FileState());
  const auto key = std::tuple(path, main.changed_ns, log.changed_ns, log.size);
  if (key != last_database_) {
    last_database_ = key;
    last_digest_ = database_digest({open_file({.name = path}, O_RDONLY).get(), 0, main.size},
                                   {open_file(log_at, O_RDONLY).get(), 0, log.size});
  }
  return last_digest_;
}

bool bears_imprint(const Entry& imprint, const File& file, Disk& disk) {
  const FileState& left = imprint.state;
  if (left.mode != file.state.mode) return false;
  if (!left.is_file()) return left.link_text == file.state.link_text;
  if (imprint.digest != 0 && file.state.size <= digest_limit(imprint.path)) {
    if (const auto content = disk.read(file)) return imprint_digest(imprint.path, *content) == imprint.digest;
  }
  return left.size == file.state.size && (left.size == 0 || left.modified_ns == file.state.modified_ns);
}

}  // namespace berm
