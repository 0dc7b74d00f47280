#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/proxy/databases/side.h"

namespace berm::mysql {

// A packet has three bytes of length, one of sequence and a payload. A full one continues in the next.
inline constexpr size_t kFullPacket = 0xffffff;

// The next whole packet, not yet taken; or "".
std::string_view peek(const Side& side);
inline std::string_view payload_of(std::string_view packet) { return packet.substr(4); }
std::string little_endian(uint64_t value, size_t bytes);
// In as many packets as it takes.
std::string framed(std::string_view payload, uint8_t sequence = 0);
std::string error_payload(std::string_view text);
uint64_t take_length(std::string_view& bytes);

// The server's replies. MySQL answers one command at a time, so berm reads each reply to its end, and can
// then put in a query of its own. Any member may throw Hangup.
class Line {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  struct Reply {
    uint64_t error = 0;
    std::vector<uint64_t> warnings;  // for each statement that succeeded
    Rows rows;                       // of berm's own query
    uint64_t statement = 0;          // that was prepared
    uint64_t parameters = 0;
  };

  explicit Line(Sides& sides) : sides_(sides) {}

  // These pass a reply on to the client.
  Reply pass_results() { return results(true); }
  Reply pass_prepared() { return prepared(true); }
  Reply pass_rows();
  bool pass_packet();  // false for an error

  Reply query(std::string_view sql);
  // The server's error for it, or 0. Nothing is run.
  uint64_t error_in(std::string_view sql);

  void note_ok(std::string_view payload);
  bool backslash_escapes() const;

  bool has_eof_packets = true;

 private:
  std::string_view next(bool passes);
  Reply results(bool passes);
  Reply prepared(bool passes);
  bool read_rows(bool passes, Reply& reply);
  void pass_file();

  Sides& sides_;
  uint64_t status_ = 0;
  uint64_t warnings_ = 0;
};

}  // namespace berm::mysql
