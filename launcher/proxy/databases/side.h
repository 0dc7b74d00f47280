#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/proxy/stream.h"

namespace berm {

// A client's message is read whole before it is judged, so a longer one is refused.
inline constexpr size_t kLongestDatabaseMessage = 64 << 20;

// Ends a relay: a peer has left, or does not keep to its protocol.
struct Hangup {
  std::string reason;  // for the client: a refusal, a phrase, or ""

  std::string sentence() const {
    return reason.starts_with("berm: ") ? reason : "berm: closed this connection: " + reason + ".";
  }
};

// One side of a relay. It hands out what has come in without copying, and gathers what goes out, so that a
// batch of messages costs one system call.
class Side {
 public:
  explicit Side(Stream& socket) : stream(socket) {}

  // Valid until the next wait.
  std::string_view unread() const { return std::string_view(stream.input).substr(taken_); }
  void take(size_t count) { taken_ += count; }
  void put(std::string_view bytes) { outbox_ += bytes; }
  // Sends what was put and forgets what was taken, after which `stream` can be used by itself.
  void tidy();

  Stream& stream;

 private:
  size_t taken_ = 0;
  std::string outbox_;
};

struct Sides {
  enum class From : uint8_t { kClient, kServer, kEither };

  // Returns once some bytes have moved. A client that has finished is passed on as such while waiting for
  // either. Throws Hangup if no more can come.
  void wait(From from);
  // Passes the rest of the connection on unread.
  void pass_unread();

  Side client;
  Side server;
};

// These take from the front of `bytes`, and throw Hangup if it is too short.
std::string_view take_bytes(std::string_view& bytes, size_t count);
std::string_view take_terminated(std::string_view& bytes);
uint64_t take_big_endian(std::string_view& bytes, size_t count);
uint64_t take_little_endian(std::string_view& bytes, size_t count);

// The number that `text` starts with, or 0.
int64_t leading_number(std::string_view text);

}  // namespace berm
