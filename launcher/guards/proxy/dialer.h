#pragma once

// For a client that asks the proxy for a host: the verdict, the lookup and the connection onward.

#include <string>

#include "launcher/gate/gate.h"
#include "launcher/guards/network/guard.h"
#include "launcher/guards/proxy/upstream.h"
#include "policy/support/fd.h"

namespace berm {

struct Dialed {
  Fd server;  // none if the request failed
  IpAddress address;
  bool upstream = false;      // it is the user's own proxy,
  std::string authorization;  // which wants this
  int status = 0;             // of a failure: the HTTP status, and a sentence for the client
  std::string reason;
};

class Dialer {
 public:
  Dialer(Gate& gate, NetworkGuard& guard, const Upstreams& upstreams)
      : gate_(gate), guard_(guard), upstreams_(upstreams) {}

  // Blocks. A caller that is not of the run has no pid. Any thread.
  Dialed dial(const Destination& destination, bool tunnel, Caller& caller) const;

 private:
  Dialed dial_directly(const Destination& destination, Caller& caller) const;
  Dialed dial_through(const Upstream& upstream, const Destination& destination, Caller& caller) const;

  Gate& gate_;
  NetworkGuard& guard_;
  const Upstreams& upstreams_;
};

}  // namespace berm
