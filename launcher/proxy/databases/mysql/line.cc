#include "launcher/proxy/databases/mysql/line.h"

namespace berm::mysql {
namespace {

// Of the server's status.
constexpr uint64_t kMoreResults = 0x8;
constexpr uint64_t kCursorExists = 0x40;
constexpr uint64_t kNoBackslashEscapes = 0x200;

uint64_t error_code(std::string_view payload) {
  payload.remove_prefix(1);
  return take_little_endian(payload, 2);
}

std::vector<std::string> text_row(std::string_view payload) {
  std::vector<std::string> row;
  while (!payload.empty()) {
    const bool is_null = payload[0] == '\xfb';
    row.emplace_back(is_null ? take_bytes(payload, 1).substr(1) : take_bytes(payload, take_length(payload)));
  }
  return row;
}

}  // namespace

std::string_view peek(const Side& side) {
  std::string_view head = side.unread();
  if (head.size() < 4) return {};
  const size_t length = take_little_endian(head, 3) + 4;
  return side.unread().size() >= length ? side.unread().substr(0, length) : std::string_view();
}

std::string little_endian(uint64_t value, size_t bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8) text += static_cast<char>(value);
  return text;
}

std::string framed(std::string_view payload, uint8_t sequence) {
  std::string packets;
  for (size_t length = kFullPacket; length == kFullPacket; payload.remove_prefix(length)) {
    length = std::min(payload.size(), kFullPacket);
    packets.append(little_endian(length, 3) + little_endian(sequence++, 1)).append(payload.substr(0, length));
  }
  return packets;
}

std::string error_payload(std::string_view text) {
  // ER_SPECIFIC_ACCESS_DENIED_ERROR. Clients have room for 511 bytes of text.
  return ('\xff' + little_endian(1227, 2) + "#42000").append(text.substr(0, 511));
}

uint64_t take_length(std::string_view& bytes) {
  const uint64_t first = take_little_endian(bytes, 1);
  return first < 0xfc ? first : take_little_endian(bytes, first == 0xfc ? 2 : first == 0xfd ? 3 : 8);
}

bool Line::backslash_escapes() const { return (status_ & kNoBackslashEscapes) == 0; }

// Its payload is valid until the next call.
std::string_view Line::next(bool passes) {
  while (peek(sides_.server).empty()) sides_.wait(Sides::From::kServer);
  const std::string_view packet = peek(sides_.server);
  sides_.server.take(packet.size());
  if (passes) sides_.client.put(packet);
  return payload_of(packet);
}

void Line::note_ok(std::string_view payload) {
  if (take_bytes(payload, 1) == "\xfe" && has_eof_packets) {
    warnings_ = take_little_endian(payload, 2);
    status_ = take_little_endian(payload, 2);
    return;
  }
  take_length(payload);
  take_length(payload);
  status_ = take_little_endian(payload, 2);
  warnings_ = take_little_endian(payload, 2);
}

// False if they end in an error.
bool Line::read_rows(bool passes, Reply& reply) {
  for (;;) {
    std::string_view payload = next(passes);
    if (payload.starts_with('\xff')) {
      reply.error = error_code(payload);
      return false;
    }
    if (payload.starts_with('\xfe') && payload.size() < kFullPacket) {
      note_ok(payload);
      return true;
    }
    if (!passes) reply.rows.push_back(text_row(payload));
    while (payload.size() == kFullPacket) payload = next(passes);
  }
}

// For LOAD DATA LOCAL. An empty packet ends it, unless it only ends a full one.
void Line::pass_file() {
  for (size_t before = 0;;) {
    while (peek(sides_.client).empty()) sides_.wait(Sides::From::kClient);
    const std::string_view packet = peek(sides_.client);
    sides_.client.take(packet.size());
    sides_.server.put(packet);
    if (payload_of(packet).empty() && before != kFullPacket) return;
    before = payload_of(packet).size();
  }
}

Line::Reply Line::results(bool passes) {
  for (Reply reply;;) {
    std::string_view payload = next(passes);
    if (payload.starts_with('\xff')) {
      reply.error = error_code(payload);
      return reply;
    }
    if (payload.starts_with('\xfb')) {
      pass_file();
      continue;
    }
    if (payload.starts_with('\0') || payload.starts_with('\xfe')) {
      note_ok(payload);
    } else {
      for (uint64_t columns = take_length(payload); columns > 0; --columns) next(passes);
      if (has_eof_packets) note_ok(next(passes));
      const bool rows_are_fetched = has_eof_packets && (status_ & kCursorExists) != 0;
      if (!rows_are_fetched && !read_rows(passes, reply)) return reply;
    }
    reply.warnings.push_back(warnings_);
    if ((status_ & kMoreResults) == 0) return reply;
  }
}

Line::Reply Line::prepared(bool passes) {
  std::string_view payload = next(passes);
  if (payload.starts_with('\xff')) return {.error = error_code(payload)};
  take_bytes(payload, 1);
  Reply reply{.statement = take_little_endian(payload, 4)};
  const uint64_t columns = take_little_endian(payload, 2);
  reply.parameters = take_little_endian(payload, 2);
  for (const uint64_t count : {reply.parameters, columns}) {
    for (uint64_t left = count + (count > 0 && has_eof_packets ? 1 : 0); left > 0; --left) next(passes);
  }
  return reply;
}

Line::Reply Line::pass_rows() {
  Reply reply;
  read_rows(true, reply);
  return reply;
}

bool Line::pass_packet() { return !next(true).starts_with('\xff'); }

Line::Reply Line::query(std::string_view sql) {
  sides_.server.put(framed(std::string("\x03").append(sql)));
  return results(false);
}

uint64_t Line::error_in(std::string_view sql) {
  sides_.server.put(framed(std::string("\x16").append(sql)));
  const Reply reply = prepared(false);
  if (reply.error == 0) sides_.server.put(framed('\x19' + little_endian(reply.statement, 4)));
  return reply.error;
}

}  // namespace berm::mysql
