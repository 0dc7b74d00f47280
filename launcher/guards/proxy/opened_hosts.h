#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/network/host_pattern.h"

namespace berm {

// The far end of a connection, as far as the supervisor knows it.
struct Server {
  std::vector<std::string> names;  // that led the run to it
  std::optional<IpAddress> address;
  uint16_t port = 0;

  Destination called(const std::string& name) const { return {name, address, port}; }
  bool is_known_as(const std::string& name) const;
};

// The hosts whose requests berm must see, because a rule, a token or a ceiling is about them.
class OpenedHosts {
 public:
  // Rules about hosts.
  explicit OpenedHosts(std::vector<std::string> rules);

  const std::vector<std::string>& rules() const { return rules_; }

  // Whether the connection must go through the proxy. That includes one to a web port at an address for which
  // berm knows no name, since the client will only give the name once it is connected.
  bool watches(const Server& server) const;
  // Whether to look inside, given the name that the client asks for, which may be "".
  bool opens(const Server& server, const std::string& asked) const;

 private:
  bool covers(const Destination& destination) const;

  std::vector<std::string> rules_;
  std::vector<HostPattern> patterns_;
  std::vector<std::pair<IpAddress, std::string>> in_hosts_file_;
};

}  // namespace berm
