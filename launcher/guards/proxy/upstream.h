#pragma once

// The proxy variables: the user's own, which the built-in proxy follows, and those that the run is given.

#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/proxy/opened_hosts.h"

namespace berm {

struct Upstream {
  Destination proxy;
  std::string authorization;  // the value of Proxy-Authorization, or ""
  std::string problem;        // a sentence that says why it cannot be used, or ""
};

class Upstreams {
 public:
  // Reads http_proxy, https_proxy, all_proxy and no_proxy, in either case, from NAME=VALUE entries.
  explicit Upstreams(const std::vector<std::string>& environment);

  bool any() const { return for_plain_ || for_tunnels_; }
  // Whether one of them is this server.
  bool is_at(const Server& server) const;

  // Nothing if the destination is reached directly.
  std::optional<Upstream> choose(const Destination& destination, bool tunnel) const;

 private:
  bool is_exempt(const Destination& destination) const;

  std::optional<Upstream> for_plain_;
  std::optional<Upstream> for_tunnels_;
  std::vector<std::string> exempt_;
};

// Replaces every proxy variable among NAME=VALUE entries, so that programs use `proxy` for all but loopback.
void name_proxy(std::vector<std::string>& environment, const Endpoint& proxy);

}  // namespace berm
