#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "policy/support/fd.h"

namespace berm {

// For any of OpenSSL's objects.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

inline constexpr uint64_t kForever = UINT64_MAX;

// A connected socket, plain or inside TLS, that never blocks: await() moves the bytes.
class Stream {
 public:
  // A queue this long is reason to stop reading whatever feeds it.
  static constexpr size_t kPlenty = 128 * 1024;

  explicit Stream(Fd socket);

  int descriptor() const { return socket_.get(); }
  // The peer will send no more.
  bool has_ended() const { return ended_; }
  // Nothing more can be sent to it.
  bool is_broken() const { return broken_; }
  bool is_congested() const { return output_.size() >= kPlenty; }
  bool is_flushed() const { return output_.empty(); }

  void send(std::string_view bytes);
  // Tells the peer, after what is queued, that there is no more.
  void shut();
  // Waits until the queue is sent, or cannot be.
  void flush();
  // Shuts, and reads on for a moment: closing with unread input would reset the connection, which can
  // destroy an answer before the peer has read it.
  void linger();

  // Shakes hands, starting with what is in `input`. False if that fails or passes the deadline.
  bool start_tls(Owned<SSL> tls, uint64_t deadline);
  // The same in two halves, so that something else can be done while the peer works out its answer.
  void begin_tls(Owned<SSL> tls);
  bool finish_tls(uint64_t deadline);
  SSL* tls() const { return tls_.get(); }
  // OpenSSL's code for what ended it, or 0. OpenSSL itself keeps one for all of a thread's streams.
  unsigned long tls_error() const { return tls_error_; }

  std::string input;  // received, and not yet taken

  struct Interest {
    Stream& stream;
    bool reads;
  };
  // Waits until one of them has received or sent something. False at the deadline, which is on the
  // monotonic clock, or if none has anything to wait for.
  friend bool await(std::initializer_list<Interest> interests, uint64_t deadline);

 private:
  void receive();
  void decrypt();
  void transmit();

  Fd socket_;
  Owned<SSL> tls_{nullptr, nullptr};
  unsigned long tls_error_ = 0;
  std::string output_;
  bool ended_ = false;
  bool broken_ = false;
  bool shutting_ = false;
};

bool await(std::initializer_list<Stream::Interest> interests, uint64_t deadline = kForever);

// Passes bytes both ways until both sides have finished.
void tunnel(Stream& client, Stream& server);

}  // namespace berm
