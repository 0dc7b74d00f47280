#include "launcher/supervisor/terminal/sequence.h"

#include <utf8proc.h>

#include <algorithm>

namespace berm::terminal {
namespace {

constexpr size_t kLongestSequence = 256;

bool is_control(char byte) { return static_cast<unsigned char>(byte) < ' ' || byte == '\x7f'; }

// How many bytes at the end of `text` begin a character without completing it.
size_t unfinished_tail(std::string_view text) {
  for (size_t back = 1; back <= std::min<size_t>(3, text.size()); ++back) {
    const auto byte = static_cast<unsigned char>(text[text.size() - back]);
    if ((byte & 0xc0) != 0x80) return static_cast<size_t>(utf8proc_utf8class[byte]) > back ? back : 0;
  }
  return 0;
}

// From `at`, bytes below `least_final` lead up to the one that ends the sequence.
Piece up_to_final(std::string_view bytes, size_t at, char least_final, Piece::Kind kind) {
  for (; at < bytes.size(); ++at) {
    if (is_control(bytes[at]) || (bytes[at] & 0x80) != 0 || at == kLongestSequence)
      return {Piece::Kind::kMalformed, at};
    if (bytes[at] >= least_final) return {kind, at + 1};
  }
  return {};
}

}  // namespace

Piece first_piece(std::string_view bytes) {
  if (!is_control(bytes[0])) {
    size_t size = 1;
    while (size < bytes.size() && !is_control(bytes[size])) ++size;
    if (size == bytes.size()) size -= unfinished_tail(bytes);
    return {size == 0 ? Piece::Kind::kUnfinished : Piece::Kind::kText, size};
  }
  if (bytes[0] != kEsc) return {Piece::Kind::kControl, 1};
  if (bytes.size() == 1) return {};
  if (bytes[1] == '[') return up_to_final(bytes, 2, '@', Piece::Kind::kCsi);
  if (std::string_view("]P_^X").find(bytes[1]) != std::string_view::npos)
    return {Piece::Kind::kStringStart, 2};
  return up_to_final(bytes, 1, '0', Piece::Kind::kEscape);
}

size_t string_content(std::string_view bytes) {
  return std::min(bytes.find_first_of("\a\x18\x1a\x1b"), bytes.size());
}

std::string utf8_of(char32_t character) {
  utf8proc_uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes)};
}

Csi::Csi(std::string_view sequence) {
  constexpr int kLargest = 0x110000;  // a key's parameter is a character
  for (const char byte : sequence.substr(2)) {
    if (byte < '0' || byte > ';') {
      name += byte;
      continue;
    }
    if (parameters.empty()) parameters.push_back({-1});
    if (byte == ';') {
      parameters.push_back({-1});
    } else if (byte == ':') {
      parameters.back().push_back(-1);
    } else {
      int& value = parameters.back().back();
      value = std::min(std::max(value, 0) * 10 + (byte - '0'), kLargest);
    }
  }
}

int Csi::number(size_t index, int otherwise, size_t part) const {
  const bool given =
      index < parameters.size() && part < parameters[index].size() && parameters[index][part] >= 0;
  return given ? parameters[index][part] : otherwise;
}

int Csi::count(size_t index) const { return std::max(number(index), 1); }

std::string csi(std::string_view body) { return std::string("\x1b[").append(body); }

std::string cursor_to(size_t row, size_t column) {
  return csi(std::to_string(row + 1) + ";" + std::to_string(column + 1) + "H");
}

}  // namespace berm::terminal
