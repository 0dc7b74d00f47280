#include "launcher/records/journal/view.h"

#include <cstring>

namespace berm {
namespace {

template <typename Value>
void put(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(Value));
}

template <typename Value>
void take(std::string_view& bytes, Value& value) {
  memcpy(static_cast<void*>(&value), bytes.data(), sizeof(Value));
  bytes.remove_prefix(sizeof(Value));
}

}  // namespace

PackedFile& PackedFile::operator=(const File& file) {
  if (!file.state.exists()) return *this = PackedFile();
  const Content& content = file.content;
  std::string bytes;
  pack_state(bytes, file.state, content.version);
  put(bytes, content.source);
  put(bytes, content.is_start);
  if (content.is_start) put(bytes, content.start_digest);
  if (content.source == Content::Source::kKept) put(bytes, content.store);
  bytes += content.path;
  mode = file.state.mode;
  size_ = static_cast<uint32_t>(bytes.size());
  bytes_ = std::make_unique<char[]>(size_);
  bytes.copy(bytes_.get(), size_);
  return *this;
}

File PackedFile::unpacked() const {
  File file;
  if (!exists()) return file;
  Content& content = file.content;
  std::string_view bytes(bytes_.get(), size_);
  unpack_state(bytes, file.state, content.version);
  take(bytes, content.source);
  take(bytes, content.is_start);
  if (content.is_start) take(bytes, content.start_digest);
  if (content.source == Content::Source::kKept) take(bytes, content.store);
  content.path = bytes;
  return file;
}

}  // namespace berm
