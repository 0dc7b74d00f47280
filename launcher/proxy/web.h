#pragma once

// The two ways in which a connection that may carry HTTP reaches the proxy.

#include <string>

#include "launcher/proxy/authority.h"
#include "launcher/proxy/message.h"
#include "launcher/proxy/supervisor_line.h"
#include "policy/network/address.h"

namespace berm {

// Where a request to a proxy is going. A plain one is rewritten as its server should get it. Throws Refused.
Destination readdress(Head& request);

// For a client that takes berm for its proxy: CONNECT, or one plain request with a whole URL. `authority` is
// null if no rule opens a host.
void serve_proxy_client(Stream& client, SupervisorLine& supervisor, Authority* authority);

// For a client that means to speak to `server`, a name or an address that a rule may be about.
void serve_watched(Stream& client, Stream& server, const std::string& host, SupervisorLine& supervisor,
                   Authority& authority);

}  // namespace berm
