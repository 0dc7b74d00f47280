#pragma once

// The built-in HTTP proxy, through which a program that does not use libc's resolver reaches a host by name.

#include <list>
#include <memory>
#include <thread>

#include "launcher/guards/network/proxy/dialer.h"
#include "launcher/guards/network/proxy/session.h"

namespace berm {

class Proxy {
 public:
  // Listens on a free loopback port at once, and starts no thread. Throws Error.
  explicit Proxy(Dialer dialer);
  // Drops every connection. A dial ends once the process that asked for it is gone.
  ~Proxy();

  const Endpoint& endpoint() const { return endpoint_; }
  void start();

 private:
  void accept_client();
  void tend();

  const Dialer dialer_;
  Endpoint endpoint_;
  Fd listener_;
  Fd wake_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;

  // The loop's own.
  std::unique_ptr<event_base, void (*)(event_base*)> base_;
  OwnedEvent acceptable_;
  OwnedEvent woken_;
  std::list<ProxySession> sessions_;
  size_t most_sessions_ = 0;
};

}  // namespace berm
