#include "launcher/proxy/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "policy/support/clock.h"

namespace berm {
namespace {

constexpr size_t kBite = 64 * 1024;

}  // namespace

Stream::Stream(Fd socket) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Stream::send(std::string_view bytes) {
  if (broken_ || shutting_ || bytes.empty()) return;
  size_t written = 0;
  if (!tls_) {
    output_.append(bytes);
  } else if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) != 1) {
    broken_ = true;
  }
  transmit();
}

void Stream::transmit() {
  if (tls_) {
    BIO* const sealed = SSL_get_wbio(tls_.get());
    char* bytes = nullptr;
    if (const long size = BIO_get_mem_data(sealed, &bytes); size > 0) output_.append(bytes, size);
    BIO_reset(sealed);
  }
  if (!broken_ && !output_.empty()) {
    const ssize_t count = ::send(socket_.get(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) output_.erase(0, count);
    broken_ = count < 0 && errno != EAGAIN && errno != EINTR;
  }
  if (broken_) output_.clear();
  if (shutting_ && output_.empty()) shutdown(socket_.get(), SHUT_WR);
}

void Stream::shut() {
  if (std::exchange(shutting_, true)) return;
  if (tls_ && !broken_) SSL_shutdown(tls_.get());
  transmit();
}

void Stream::flush() {
  while (await({{*this, false}})) {
  }
}

void Stream::linger() {
  shut();
  flush();
  const uint64_t deadline = monotonic_ns() + 2 * kSecond;
  while (await({{*this, true}}, deadline)) input.clear();
}

void Stream::receive() {
  char bytes[kBite];
  const ssize_t count = recv(socket_.get(), bytes, sizeof bytes, MSG_DONTWAIT);
  if (count <= 0) {
    ended_ = count == 0 || (errno != EAGAIN && errno != EINTR);
    if (ended_ && count < 0) broken_ = true;
  } else if (!tls_) {
    input.append(bytes, count);
  } else {
    BIO_write(SSL_get_rbio(tls_.get()), bytes, static_cast<int>(count));
    decrypt();
  }
}

// This also carries the handshake forward.
void Stream::decrypt() {
  char bytes[SSL3_RT_MAX_PLAIN_LENGTH];
  size_t count = 0;
  ERR_clear_error();
  while (SSL_read_ex(tls_.get(), bytes, sizeof bytes, &count) == 1) input.append(bytes, count);
  if (SSL_get_error(tls_.get(), 0) != SSL_ERROR_WANT_READ) {
    ended_ = true;
    tls_error_ = ERR_peek_last_error();
  }
  transmit();
}

bool Stream::start_tls(Owned<SSL> tls, uint64_t deadline) {
  begin_tls(std::move(tls));
  return finish_tls(deadline);
}

void Stream::begin_tls(Owned<SSL> tls) {
  tls_ = std::move(tls);
  SSL_set_bio(tls_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  const std::string early = std::exchange(input, {});
  BIO_write(SSL_get_rbio(tls_.get()), early.data(), static_cast<int>(early.size()));
  decrypt();
}

bool Stream::finish_tls(uint64_t deadline) {
  while (SSL_is_init_finished(tls_.get()) == 0 && await({{*this, true}}, deadline)) {
  }
  return SSL_is_init_finished(tls_.get()) != 0;
}

bool await(std::initializer_list<Stream::Interest> interests, uint64_t deadline) {
  std::array<pollfd, 2> watched{{{.fd = -1}, {.fd = -1}}};
  size_t index = 0;
  for (const auto& [stream, reads] : interests) {
    pollfd& each = watched.at(index++);
    each.events =
        static_cast<short>((reads && !stream.ended_ ? POLLIN : 0) | (stream.is_flushed() ? 0 : POLLOUT));
    if (each.events != 0) each.fd = stream.descriptor();
  }
  const uint64_t now = monotonic_ns();
  if ((watched[0].fd < 0 && watched[1].fd < 0) || now >= deadline) return false;
  const auto patience = static_cast<int>(std::min<uint64_t>((deadline - now) / kMillisecond + 1, INT_MAX));
  if (poll(watched.data(), watched.size(), deadline == kForever ? -1 : patience) == 0) return false;
  index = 0;
  for (const Stream::Interest& interest : interests) {
    const pollfd& each = watched.at(index++);
    if ((each.events & POLLOUT) != 0 && (each.revents & ~POLLIN) != 0) interest.stream.transmit();
    if ((each.events & POLLIN) != 0 && (each.revents & ~POLLOUT) != 0) interest.stream.receive();
  }
  return true;
}

void tunnel(Stream& client, Stream& server) {
  do {
    for (const auto& [from, to] : {std::pair(&client, &server), std::pair(&server, &client)}) {
      to->send(from->input);
      from->input.clear();
      if (from->has_ended()) to->shut();
    }
    // A server that has stopped reading may still have answered.
    if (server.is_broken() && server.has_ended()) return client.linger();
  } while (!client.is_broken() &&
           await({{client, !server.is_congested()}, {server, !client.is_congested()}}));
}

}  // namespace berm
