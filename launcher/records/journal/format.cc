#include "launcher/records/journal/format.h"

#include <cstring>

namespace berm {
namespace {

struct Frame {
  uint32_t size;
  uint32_t inverted_size;  // so that a damaged size is not taken for a write that was cut short
  uint32_t check;
};

static_assert(sizeof(Frame) == kFrameSize);

class Encoder {
 public:
  explicit Encoder(std::string& bytes) : bytes_(bytes) {}

  template <typename Number>
  void number(Number field) {
    auto value = static_cast<uint64_t>(field);
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }
  void text(const std::string& field) {
    number(field.size());
    bytes_ += field;
  }
  void attributes(const std::optional<Attributes>& field) {
    number(field ? field->size() + 1 : 0);
    if (!field) return;
    for (const auto& [name, value] : *field) {
      text(name);
      text(value);
    }
  }

 private:
  std::string& bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  std::string_view rest() const { return bytes_; }
  bool complete() const { return good_ && bytes_.empty(); }

  template <typename Number>
  void number(Number& field) {
    field = static_cast<Number>(next());
  }
  void text(std::string& field) {
    const uint64_t size = next();
    good_ = good_ && size <= bytes_.size();
    field = bytes_.substr(0, size);
    bytes_.remove_prefix(field.size());
  }
  void attributes(std::optional<Attributes>& field) {
    const uint64_t count = next();
    if (count == 0) return;
    Attributes& all = field.emplace();
    for (uint64_t i = 1; i < count && good_; ++i) {
      std::string name;
      text(name);
      text(all[name]);
    }
  }

 private:
  uint64_t next() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    good_ = false;
    return 0;
  }

  std::string_view bytes_;
  bool good_ = true;
};

template <typename Coder, typename... Numbers>
void code_numbers(Coder& coder, Numbers&... fields) {
  (coder.number(fields), ...);
}

// These give the order of the fields, for both directions.
template <typename Coder, typename MaybeConstState>
void code_state(Coder& coder, MaybeConstState& state) {
  coder.number(state.mode);
  if (!state.exists()) return;
  code_numbers(coder, state.owner, state.group, state.links, state.size, state.modified_ns, state.changed_ns,
               state.identity.device, state.identity.inode, state.identity.born_ns, state.special_device);
  coder.text(state.link_text);
  coder.attributes(state.attributes);
}

template <typename Coder, typename MaybeConstVersion>
void code_version(Coder& coder, MaybeConstVersion& version, int format) {
  coder.number(version.form);
  if (version.form == Version::Form::kNone) return;
  code_numbers(coder, version.file, version.offset, version.size, version.check);
  if (format >= 2) code_numbers(coder, version.middle, version.digest);
}

template <typename Coder, typename MaybeConstEntry>
void code_entry(Coder& coder, MaybeConstEntry& entry, int format) {
  coder.number(entry.step);
  if (entry.step == Step::kOutcome) return code_numbers(coder, entry.change, entry.seq, entry.error);
  if (entry.step == Step::kEnd) return coder.number(entry.time_ns);
  code_numbers(coder, entry.change, entry.command);
  coder.text(entry.path);
  coder.text(entry.destination);
  code_state(coder, entry.state);
  if (entry.step == Step::kImprint) {
    coder.number(entry.digest);
    if (format >= 2) coder.number(entry.database);
  } else {
    code_version(coder, entry.version, format);
    if (format >= 2) coder.number(entry.time_ns);
  }
}

uint32_t check_of(std::string_view body) { return static_cast<uint32_t>(digest_of(body) >> 32); }

std::optional<Frame> frame_of(std::string_view bytes) {
  Frame frame{};
  if (bytes.size() < sizeof frame) return std::nullopt;
  memcpy(&frame, bytes.data(), sizeof frame);
  return frame.size == ~frame.inverted_size ? std::optional(frame) : std::nullopt;
}

}  // namespace

std::string journal_header(int format) { return std::string(kJournalMagic) + std::to_string(format) + "\n"; }

std::string Version::file_name() const { return std::to_string(file).append(middle ? kMiddleSuffix : ""); }

void append_entry(std::string& bytes, const Entry& entry) {
  const size_t start = bytes.size();
  bytes.append(sizeof(Frame), '\0');
  Encoder encoder(bytes);
  code_entry(encoder, entry, kJournalFormat);
  const std::string_view body = std::string_view(bytes).substr(start + sizeof(Frame));
  const auto size = static_cast<uint32_t>(body.size());
  const Frame frame{size, ~size, check_of(body)};
  memcpy(bytes.data() + start, &frame, sizeof frame);
}

std::optional<Entry> take_entry(std::string_view& bytes, int format) {
  const auto frame = frame_of(bytes);
  if (!frame) return std::nullopt;
  const std::string_view body = bytes.substr(sizeof(Frame), frame->size);
  if (body.size() != frame->size || check_of(body) != frame->check) return std::nullopt;
  Entry entry;
  Decoder decoder(body);
  code_entry(decoder, entry, format);
  if (!decoder.complete()) return std::nullopt;
  bytes.remove_prefix(sizeof(Frame) + body.size());
  return entry;
}

size_t entry_size(std::string_view bytes) {
  const auto frame = frame_of(bytes);
  return frame ? sizeof(Frame) + frame->size : 0;
}

bool is_torn_tail(std::string_view bytes) {
  // Blocks that never reached the disk read as zeros.
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  const auto frame = frame_of(bytes);
  return bytes.size() < sizeof(Frame) + (frame ? frame->size : 0);
}

void pack_state(std::string& bytes, const FileState& state, const Version& version) {
  Encoder encoder(bytes);
  code_state(encoder, state);
  code_version(encoder, version, kJournalFormat);
}

void unpack_state(std::string_view& bytes, FileState& state, Version& version) {
  Decoder decoder(bytes);
  code_state(decoder, state);
  code_version(decoder, version, kJournalFormat);
  bytes = decoder.rest();
}

}  // namespace berm
