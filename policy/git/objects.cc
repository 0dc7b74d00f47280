#include "policy/git/objects.h"

#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <unistd.h>

#include "policy/git/index_format.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string bytes_at(const Fd& file, size_t offset, size_t size) {
  std::string bytes(size, '\0');
  const bool whole =
      pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  return whole ? bytes : "";
}

// A version 2 index, as gitformat-pack(5) gives it: a header, the number of ids up to each first byte, and
// the ids in order. It is not mapped, because the run could shorten it under the supervisor.
bool pack_lists(const std::string& index, std::string_view id) {
  using namespace std::string_view_literals;
  constexpr std::string_view kHeader = "\377tOc\0\0\0\2"sv;
  constexpr size_t kIds = kHeader.size() + size_t{256} * 4;
  const Fd file = open_plain_file(index);
  const std::string head = file ? bytes_at(file, 0, kIds) : "";
  if (!head.starts_with(kHeader)) return false;
  const auto up_to = [&](size_t byte) -> size_t {
    return index_format::big_endian(std::string_view(head).substr(kHeader.size() + 4 * byte, 4));
  };
  const size_t first = static_cast<unsigned char>(id[0]);
  for (size_t low = first == 0 ? 0 : up_to(first - 1), high = up_to(first); low < high;) {
    const size_t middle = low + (high - low) / 2;
    const std::string found = bytes_at(file, kIds + middle * id.size(), id.size());
    if (found == id) return true;
    if (found < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

}  // namespace

std::string hex_of(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string digest_of(size_t hash_size, std::string_view head, std::string_view rest) {
  const nettle_hash& hash = hash_size == SHA1_DIGEST_SIZE ? nettle_sha1 : nettle_sha256;
  union {
    sha1_ctx sha1;
    sha256_ctx sha256;
  } state{};
  hash.init(&state);
  for (const std::string_view part : {head, rest})
    hash.update(&state, part.size(), reinterpret_cast<const uint8_t*>(part.data()));
  std::string digest(hash.digest_size, '\0');
  hash.digest(&state, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
  return digest;
}

ObjectStore::ObjectStore(const std::string& common_dir, std::optional<uint64_t> born_before)
    : common_dir_(common_dir), born_before_(born_before) {}

bool ObjectStore::sees(const std::string& file) const {
  return exists(file) && (!born_before_ || birth_time_ns(file).value_or(UINT64_MAX) < *born_before_);
}

bool ObjectStore::contains(std::string_view id) {
  const std::lock_guard lock(mutex_);
  return (!last_pack_.empty() && pack_lists(last_pack_, id)) ||
         contains_in(join_path(common_dir_, "objects"), id, 0);
}

bool ObjectStore::contains_in(const std::string& directory, std::string_view id, int depth) {
  if (sees(join_path(directory, hex_of(id).insert(2, "/")))) return true;
  const std::string packs = join_path(directory, "pack");
  for (const DirectoryEntry& entry : list_directory(packs).value_or(std::vector<DirectoryEntry>())) {
    const std::string index = join_path(packs, entry.name);
    if (!index.ends_with(".idx") || !pack_lists(index, id) || !sees(index)) continue;
    last_pack_ = index;
    return true;
  }
  // The run can write this list, so a search is kept short however the lists lead to each other.
  constexpr int kDeepest = 2;
  constexpr size_t kLongestList = 4096;
  size_t left = 8;
  if (depth == kDeepest) return false;
  const auto alternates = read_plain_file(join_path(directory, "info/alternates"), kLongestList);
  for (const std::string& line : split(alternates.value_or(""), '\n')) {
    if (line.empty() || line[0] == '#') continue;
    if (left-- == 0) break;
    if (contains_in(line[0] == '/' ? line : join_path(directory, line), id, depth + 1)) return true;
  }
  return false;
}

bool ObjectStore::contains_large(std::string_view content) const {
  const std::string directory = join_path(common_dir_, "lfs/objects");
  if (!exists(directory)) return false;
  const std::string name = hex_of(digest_of(SHA256_DIGEST_SIZE, "", content));
  return exists(join_path(directory, name.substr(0, 2) + "/" + name.substr(2, 2) + "/" + name));
}

bool is_object_file(std::string_view path) {
  constexpr size_t kShortestName = 2 * SHA1_DIGEST_SIZE - 2;
  const std::string_view name = name_of(path);
  if (path.find("/objects/") == std::string_view::npos) return false;
  return name.ends_with(".pack") || name.ends_with(".idx") ||
         (name.size() >= kShortestName &&
          name.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

}  // namespace berm
