#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "launcher/guards/network/proxy/dialer.h"
#include "launcher/guards/network/proxy/request.h"
#include "policy/support/fd.h"

struct event;
struct event_base;

namespace berm {

struct EventDeleter {
  void operator()(event* each) const;
};
using OwnedEvent = std::unique_ptr<event, EventDeleter>;

// One client's connection to the proxy, from its request to the last byte relayed. It lives on the event
// loop's thread, and borrows another only to dial.
class ProxySession {
 public:
  // `wake` asks the loop to call resume() and is_over(), and may be called on any thread.
  ProxySession(event_base* base, Fd client, const Dialer& dialer, std::function<void()> wake);
  ProxySession(const ProxySession&) = delete;
  ProxySession& operator=(const ProxySession&) = delete;
  // Waits for a dial to end.
  ~ProxySession();

  // Carries on if the dial has ended.
  void resume();
  bool is_over() const { return phase_ == Phase::kOver; }

 private:
  enum class Phase : uint8_t { kReadingHead, kDialing, kRelaying, kOver };
  struct Side {
    Fd fd;
    OwnedEvent readable;
    OwnedEvent writable;
    std::string outgoing;
    bool ended = false;  // it will send no more
    bool shut = false;   // it will be sent no more
  };

  void attach(Side& side, Fd fd);
  void set_deadline(int seconds);
  void advance();
  bool wants_input(const Side& side) const;
  void receive(Side& side);
  void flush(Side& side, bool source_ended);
  void start_dial();
  void answer(int status, const std::string& reason);
  void end();

  event_base* base_;
  const Dialer& dialer_;
  const std::function<void()> wake_;
  Phase phase_ = Phase::kReadingHead;
  ProxyRequest request_;
  Side client_;
  Side server_;
  OwnedEvent deadline_;

  std::thread dialing_;
  std::atomic<bool> dial_ended_ = false;
  Dialed dialed_;
};

}  // namespace berm
