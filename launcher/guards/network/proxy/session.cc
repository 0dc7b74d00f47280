#include "launcher/guards/network/proxy/session.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <system_error>

namespace berm {
namespace {

constexpr size_t kBufferSize = 128 * 1024;
constexpr int kSecondsForHead = 5;
// Closing a socket with unread input resets it, which can destroy the answer before the client has read it.
constexpr int kSecondsToLinger = 2;

void want(const OwnedEvent& each, bool wanted) {
  if (!each) return;
  if (wanted) {
    event_add(each.get(), nullptr);
  } else {
    event_del(each.get());
  }
}

}  // namespace

void EventDeleter::operator()(event* each) const { event_free(each); }

ProxySession::ProxySession(event_base* base, Fd client, const Dialer& dialer, std::function<void()> wake)
    : base_(base), dialer_(dialer), wake_(std::move(wake)) {
  const auto expire = [](int, short, void* self) {
    auto& session = *static_cast<ProxySession*>(self);
    if (session.phase_ != Phase::kReadingHead) return session.end();
    session.answer(408, "berm: the request did not arrive in time.");
    session.advance();
  };
  deadline_.reset(evtimer_new(base_, expire, this));
  set_deadline(kSecondsForHead);
  attach(client_, std::move(client));
  want(client_.readable, true);
}

ProxySession::~ProxySession() {
  if (dialing_.joinable()) dialing_.join();
}

void ProxySession::attach(Side& side, Fd fd) {
  const auto ready = [](int, short, void* self) { static_cast<ProxySession*>(self)->advance(); };
  const int on = 1;
  setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  side.readable.reset(event_new(base_, fd.get(), EV_READ | EV_PERSIST, ready, this));
  side.writable.reset(event_new(base_, fd.get(), EV_WRITE | EV_PERSIST, ready, this));
  side.fd = std::move(fd);
}

void ProxySession::set_deadline(int seconds) {
  const timeval delay{.tv_sec = seconds};
  evtimer_add(deadline_.get(), &delay);
}

bool ProxySession::wants_input(const Side& side) const {
  if (side.ended || (phase_ != Phase::kReadingHead && phase_ != Phase::kRelaying)) return false;
  return (&side == &client_ ? server_ : client_).outgoing.size() < kBufferSize;
}

void ProxySession::advance() {
  if (wants_input(client_)) receive(client_);
  if (phase_ == Phase::kRelaying && wants_input(server_)) receive(server_);
  if (phase_ == Phase::kRelaying) {
    const bool was_shut = client_.shut;
    flush(server_, client_.ended);
    flush(client_, server_.ended);
    if (client_.shut && server_.shut && client_.ended) return end();
    if (client_.shut && !was_shut && (server_.shut || !request_.is_tunnel())) set_deadline(kSecondsToLinger);
  }
  for (Side* side : {&client_, &server_}) {
    want(side->readable, wants_input(*side));
    want(side->writable, phase_ == Phase::kRelaying && !side->outgoing.empty());
  }
}

void ProxySession::receive(Side& side) {
  char buffer[kBufferSize];
  const ssize_t count = recv(side.fd.get(), buffer, sizeof buffer, MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) {
    side.ended = true;
    if (&side == &client_ && (count < 0 || phase_ == Phase::kReadingHead)) end();
    return;
  }
  const std::string_view bytes(buffer, count);
  if (&side == &server_) {
    client_.outgoing.append(bytes);
    return;
  }
  if (server_.shut) return;
  request_.feed(bytes, server_.outgoing);
  if (phase_ == Phase::kRelaying) {
    if (!request_.problem().empty()) end();
  } else if (!request_.problem().empty()) {
    answer(400, "berm: bad proxy request: " + request_.problem() + ".");
  } else if (request_.has_head()) {
    start_dial();
  }
}

void ProxySession::flush(Side& side, bool source_ended) {
  if (!side.shut && !side.outgoing.empty()) {
    const ssize_t count =
        send(side.fd.get(), side.outgoing.data(), side.outgoing.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) side.outgoing.erase(0, count);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
      if (&side == &client_) return end();
      side.shut = true;  // a server that stops reading may still have answered
    }
  }
  if (!side.shut && source_ended && side.outgoing.empty()) {
    shutdown(side.fd.get(), SHUT_WR);
    side.shut = true;
  }
  if (side.shut) side.outgoing.clear();
}

void ProxySession::start_dial() {
  evtimer_del(deadline_.get());
  phase_ = Phase::kDialing;
  try {
    dialing_ = std::thread([this] {
      try {
        dialed_ = dialer_.dial(client_.fd.get(), request_);
      } catch (const std::exception& error) {
        dialed_ = {.status = 500, .reason = std::string("berm: ") + error.what()};
      }
      dial_ended_ = true;
      wake_();
    });
  } catch (const std::system_error&) {
    answer(503, "berm: the proxy cannot start a thread.");
  }
}

void ProxySession::resume() {
  if (phase_ != Phase::kDialing || !dial_ended_) return;
  dialing_.join();
  if (dialed_.server) {
    phase_ = Phase::kRelaying;
    attach(server_, std::move(dialed_.server));
    server_.outgoing.insert(0, dialed_.head);
    if (request_.is_tunnel()) client_.outgoing = "HTTP/1.1 200 Connection established\r\n\r\n";
  } else {
    answer(dialed_.status, dialed_.reason);
  }
  advance();
}

// The reason is the status line's too, since that is all that some clients report of a failed CONNECT.
void ProxySession::answer(int status, const std::string& reason) {
  phase_ = Phase::kRelaying;
  server_.ended = server_.shut = true;
  client_.outgoing = "HTTP/1.1 " + std::to_string(status) + " " + reason +
                     "\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\nContent-Length: " +
                     std::to_string(reason.size() + 1) + "\r\n\r\n" + reason + "\n";
}

void ProxySession::end() {
  phase_ = Phase::kOver;
  for (Side* side : {&client_, &server_}) {
    want(side->readable, false);
    want(side->writable, false);
  }
  wake_();
}

}  // namespace berm
