#pragma once

// The slow half of a proxy request: its verdict, its lookup and the connection onward.

#include <string>

#include "launcher/gate/gate.h"
#include "launcher/guards/network/guard.h"
#include "launcher/guards/network/proxy/request.h"
#include "launcher/guards/network/proxy/upstream.h"
#include "policy/support/fd.h"

namespace berm {

struct Dialed {
  Fd server;         // non-blocking; none if the request failed
  std::string head;  // to send the server first
  int status = 0;    // of a failure: the HTTP status, and a sentence for the client
  std::string reason;
};

class Dialer {
 public:
  Dialer(Gate& gate, NetworkGuard& guard, Upstreams upstreams)
      : gate_(gate), guard_(guard), upstreams_(std::move(upstreams)) {}

  // Blocks. `client` is the accepted connection. Any thread.
  Dialed dial(int client, const ProxyRequest& request) const;

 private:
  Dialed dial_directly(const ProxyRequest& request, Caller& caller) const;
  Dialed dial_through(const Upstream& upstream, const ProxyRequest& request, Caller& caller) const;

  Gate& gate_;
  NetworkGuard& guard_;
  const Upstreams upstreams_;
};

}  // namespace berm
