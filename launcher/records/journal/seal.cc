#include "launcher/records/journal/seal.h"

#include <algorithm>
#include <optional>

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

}  // namespace

uint64_t digest_limit(std::string_view path) { return may_be_index(path) ? 32 << 20 : 1 << 20; }

uint64_t seal_digest(std::string_view path, std::string_view content) {
  if (may_be_index(path)) {
    // The index does not say whether objects are named by SHA-1 or SHA-256.
    for (const size_t hash_size : {20, 32}) {
      if (const auto staged = staged_entries(content, hash_size)) return digest_of(*staged);
    }
  }
  return digest_of(content);
}

void Sealer::seal(const std::string& path, std::string& bytes) {
  const Place place{.name = path};
  auto state = observe(place);
  if (!state) return;
  Entry entry{.step = Step::kSeal, .path = path, .state = std::move(*state)};
  const uint64_t size = entry.state.size;
  const bool affordable =
      files_left_ > 0 && size <= bytes_left_ && path.find(".git/objects/") == std::string::npos;
  if (entry.state.is_file() && size > 0 && size <= digest_limit(path) && (affordable || may_be_index(path))) {
    const Fd file = open_file(place, O_RDONLY);
    if (const auto content = read_span({file.get(), 0, size})) entry.digest = seal_digest(path, *content);
    if (affordable) {
      --files_left_;
      bytes_left_ -= size;
    }
  }
  append_entry(bytes, entry);
}

}  // namespace berm
