// The formats are those of https://www.sqlite.org/fileformat2.html, sections 1.3 and 4.

#include "launcher/records/journal/database.h"

#include <endian.h>

#include <map>

#include "policy/engine/hash.h"

namespace berm {
namespace {

constexpr std::string_view kMagic{"SQLite format 3\0", 16};
constexpr uint64_t kSmallestPage = 512;
constexpr uint64_t kLargestRead = 512 << 20;

std::string bytes_at(const Extent& file, uint64_t offset, uint64_t size) {
  if (offset + size > file.size) return "";
  return read_extent({file.fd, file.offset + offset, size}).value_or("");
}

uint32_t word_at(std::string_view bytes, size_t offset) {
  return be32toh(static_cast<uint32_t>(load_word<uint32_t>(bytes.data() + offset)));
}

// It runs on from the log's header through every frame.
struct Checksum {
  bool big_endian = false;
  uint32_t first = 0;
  uint32_t second = 0;

  void add(std::string_view bytes) {
    const auto word = [&](size_t at) {
      return big_endian ? word_at(bytes, at) : __builtin_bswap32(word_at(bytes, at));
    };
    for (size_t at = 0; at + 8 <= bytes.size(); at += 8) {
      first += word(at) + second;
      second += word(at + 4) + first;
    }
  }
  bool is_at(std::string_view bytes, size_t offset) const {
    return first == word_at(bytes, offset) && second == word_at(bytes, offset + 4);
  }
};

struct Committed {
  std::map<uint64_t, uint64_t> digests;  // by page number
  uint64_t pages = 0;                    // in the database after the last commit
};

Committed read_log(const Extent& log, uint64_t page_size) {
  constexpr size_t kHeader = 32;
  constexpr size_t kFrameHeader = 24;
  Committed committed;
  const std::string header = bytes_at(log, 0, kHeader);
  if (header.size() != kHeader || (word_at(header, 0) | 1) != 0x377f0683) return committed;
  Checksum checksum{.big_endian = (word_at(header, 0) & 1) != 0};
  checksum.add(header.substr(0, 24));
  if (!checksum.is_at(header, 24)) return committed;

  std::map<uint64_t, uint64_t> open;
  for (uint64_t at = kHeader;; at += kFrameHeader + page_size) {
    const std::string bytes = bytes_at(log, at, kFrameHeader + page_size);
    const std::string_view frame = bytes;
    if (frame.size() != kFrameHeader + page_size || frame.substr(8, 8) != header.substr(16, 8)) break;
    checksum.add(frame.substr(0, 8));
    checksum.add(frame.substr(kFrameHeader));
    if (!checksum.is_at(frame, 16)) break;
    open[word_at(frame, 0)] = digest_of(frame.substr(kFrameHeader));
    if (word_at(frame, 4) == 0) continue;
    committed.pages = word_at(frame, 4);
    for (const auto& [page, digest] : open) committed.digests[page] = digest;
    open.clear();
  }
  return committed;
}

}  // namespace

std::string database_of(std::string_view path) {
  for (const std::string_view suffix : kDatabaseSuffixes) {
    if (!suffix.empty() && path.ends_with(suffix)) return std::string(path.substr(0, path.rfind(suffix)));
  }
  return std::string(path);
}

bool may_belong_to_database(std::string_view path, const FileState& state) {
  return state.is_file() &&
         ((state.size > 0 && state.size % kSmallestPage == 0) || database_of(path) != path);
}

bool is_database(const Extent& file) { return bytes_at(file, 0, kMagic.size()) == kMagic; }

uint64_t database_digest(const Extent& file, const Extent& log) {
  const std::string header = bytes_at(file, 0, 20);
  if (header.size() != 20 || !header.starts_with(kMagic) || file.size + log.size > kLargestRead) return 0;
  const uint64_t stated = word_at(header, 16) >> 16;
  const uint64_t page_size = stated == 1 ? 65536 : stated;
  if (page_size < kSmallestPage) return 0;
  const Committed committed = read_log(log, page_size);
  const uint64_t pages = committed.pages != 0 ? committed.pages : file.size / page_size;
  if (pages > kLargestRead / page_size) return 0;
  uint64_t digest = pages;
  for (uint64_t page = 1; page <= pages; ++page) {
    const auto logged = committed.digests.find(page);
    digest = mix(digest, logged != committed.digests.end()
                             ? logged->second
                             : digest_of(bytes_at(file, (page - 1) * page_size, page_size)));
  }
  return digest | 1;
}

}  // namespace berm
