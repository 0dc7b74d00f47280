#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "launcher/gate/request.h"
#include "policy/network/address.h"
#include "policy/support/fd.h"

namespace berm {

// Where the run's connections come in on their way to the proxy. Each gets a thread. Thread-safe.
class Doorway {
 public:
  using Serve = std::function<void(Fd client)>;

  Doorway();
  ~Doorway() { close(); }

  // A listener on a free port of 127.0.0.1, or of ::1. Throws Error.
  static Fd listen_on_loopback(Endpoint& endpoint, bool v6 = false);

  // Serves whoever connects to `listener`, until close().
  void admit(Fd listener, const Serve& serve);
  // Leads this one connection here in place of where it was going. Throws Error.
  void divert(Connect& connect, const Serve& serve);

  // Stops listening, and waits for every Serve to return.
  void close();

 private:
  void divert_unix(Connect& connect, const Serve& serve);
  void await_one(Fd listener, const Serve& serve);
  void start(std::function<void()> work);
  Fd accept_at(const Fd& listener, int patience_ms) const;

  Fd closing_;
  std::mutex mutex_;
  std::condition_variable ended_;
  size_t threads_ = 0;
};

}  // namespace berm
