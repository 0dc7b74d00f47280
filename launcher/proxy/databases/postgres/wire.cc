#include "launcher/proxy/databases/postgres/wire.h"

namespace berm::postgres {

std::string_view peek(const Side& side, size_t longest) {
  const std::string_view bytes = side.unread();
  if (bytes.size() < 5) return {};
  std::string_view head = bytes.substr(1);
  const uint64_t length = take_big_endian(head, 4);
  if (length < 4) throw Hangup{"a message is malformed"};
  if (length > longest) throw Hangup{"a message is longer than 64 MB"};
  return bytes.size() > length ? bytes.substr(0, length + 1) : std::string_view();
}

std::string big_endian(size_t value, size_t bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string framed(char type, std::string_view body) {
  return (type + big_endian(body.size() + 4, 4)).append(body);
}

std::string error_message(std::string_view severity, std::string_view code, std::string_view text) {
  return framed('E', 'S' + terminated(severity) + 'V' + terminated(severity) + 'C' + terminated(code) + 'M' +
                         terminated(text) + '\0');
}

std::string_view field_of(std::string_view message, char field) {
  for (std::string_view rest = body_of(message); rest.size() > 1;) {
    const std::string_view each = take_terminated(rest);
    if (each.starts_with(field)) return each.substr(1);
  }
  return {};
}

Row columns_of(std::string_view message) {
  std::string_view rest = body_of(message);
  Row row(take_big_endian(rest, 2));
  for (std::string& column : row) {
    if (const uint64_t length = take_big_endian(rest, 4); length != UINT32_MAX)
      column = take_bytes(rest, length);
  }
  return row;
}

}  // namespace berm::postgres
