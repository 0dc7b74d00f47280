#include "launcher/proxy/databases/side.h"

#include <charconv>
#include <utility>

namespace berm {

void Side::tidy() {
  stream.input.erase(0, std::exchange(taken_, 0));
  stream.send(outbox_);
  outbox_.clear();
}

void Sides::wait(From from) {
  client.tidy();
  server.tidy();
  if (server.stream.has_ended() || (from == From::kClient && client.stream.has_ended())) throw Hangup{};
  if (from == From::kEither && client.stream.has_ended()) server.stream.shut();
  // What a client sent before it left is still carried out, as it would have been.
  if (from == From::kEither && client.stream.is_broken() && client.stream.has_ended() &&
      server.stream.is_flushed())
    throw Hangup{};
  const bool reads_client = from != From::kServer && !server.stream.is_congested();
  const bool reads_server = from != From::kClient && !client.stream.is_congested();
  if (!await({{client.stream, reads_client}, {server.stream, reads_server}})) throw Hangup{};
}

void Sides::pass_unread() {
  client.tidy();
  server.tidy();
  tunnel(client.stream, server.stream);
}

std::string_view take_bytes(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw Hangup{"a message is malformed"};
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view take_terminated(std::string_view& bytes) {
  const std::string_view text = take_bytes(bytes, bytes.find('\0'));
  bytes.remove_prefix(1);
  return text;
}

uint64_t take_big_endian(std::string_view& bytes, size_t count) {
  uint64_t value = 0;
  for (const char byte : take_bytes(bytes, count)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

uint64_t take_little_endian(std::string_view& bytes, size_t count) {
  const std::string_view taken = take_bytes(bytes, count);
  uint64_t value = 0;
  for (auto byte = taken.rbegin(); byte != taken.rend(); ++byte)
    value = value << 8 | static_cast<uint8_t>(*byte);
  return value;
}

int64_t leading_number(std::string_view text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace berm
