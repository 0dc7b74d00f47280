#include "policy/support/text.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace berm {
namespace {

// The length of the printable UTF-8 character that starts `bytes`, or 0 if there is none.
size_t printable_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f && lead != '\\' ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || bytes.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(bytes[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool valid = code >= kSmallest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
                        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !reorders ? length : 0;
}

constexpr std::string_view kNamedBytes = "\n\t\r\\";
constexpr std::string_view kByteNames = "ntr\\";

}  // namespace

std::string escaped(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = printable_length(bytes);
    if (length > 0) {
      text.append(bytes.substr(0, length));
    } else if (const size_t named = kNamedBytes.find(bytes[0]); named != std::string_view::npos) {
      text += {'\\', kByteNames[named]};
    } else {
      constexpr std::string_view kDigits = "0123456789abcdef";
      const auto byte = static_cast<unsigned char>(bytes[0]);
      text += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string unescaped(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    const bool escape = rest.size() >= 2 && rest[0] == '\\';
    unsigned value = 0;
    if (escape && kByteNames.find(rest[1]) != std::string_view::npos) {
      bytes += kNamedBytes[kByteNames.find(rest[1])];
      i += 1;
    } else if (escape && rest.size() >= 4 && rest[1] == 'x' &&
               std::from_chars(rest.data() + 2, rest.data() + 4, value, 16).ptr == rest.data() + 4) {
      bytes += static_cast<char>(value);
      i += 3;
    } else {
      bytes += rest[0];
    }
  }
  return bytes;
}

std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    const std::string text = escaped(word);
    if (!text.empty() && text.find_first_of(" \"'$`&|;<>()*?[]{}#!\\") == std::string::npos) {
      line += text;
      continue;
    }
    line += '\'';
    for (const char c : text) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (;;) {
    const size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return part;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string counted(uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string environment_value(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace berm
