#include "launcher/guards/proxy/opened_hosts.h"

#include <algorithm>

#include "launcher/guards/network/resolver.h"

namespace berm {

bool Server::is_known_as(const std::string& name) const {
  return std::find(names.begin(), names.end(), name) != names.end();
}

OpenedHosts::OpenedHosts(std::vector<std::string> rules) : rules_(std::move(rules)) {
  std::sort(rules_.begin(), rules_.end());
  rules_.erase(std::unique(rules_.begin(), rules_.end()), rules_.end());
  for (const std::string& rule : rules_) {
    std::string problem;
    const HostPattern& pattern = patterns_.emplace_back(HostPattern::parse(rule, problem));
    if (pattern.kind != HostPattern::Kind::kName) continue;
    for (const IpAddress& address : addresses_in_hosts_file(pattern.name))
      in_hosts_file_.emplace_back(address, pattern.name);
  }
}

bool OpenedHosts::covers(const Destination& destination) const {
  return std::any_of(patterns_.begin(), patterns_.end(),
                     [&](const HostPattern& pattern) { return pattern.covers(destination); });
}

bool OpenedHosts::watches(const Server& server) const {
  constexpr uint16_t kSsh = 22;
  constexpr uint16_t kHttp = 80;
  constexpr uint16_t kHttps = 443;
  if (server.port == kSsh) return false;
  if (opens(server, "")) return true;
  const auto is_listed_there = [&](const auto& entry) {
    return entry.first == server.address && covers(server.called(entry.second));
  };
  const auto could_be_it = [&](const HostPattern& pattern) {
    return pattern.kind == HostPattern::Kind::kName && pattern.covers_port(server.port) &&
           (!pattern.covers_every_port() || server.port == kHttp || server.port == kHttps);
  };
  return std::any_of(in_hosts_file_.begin(), in_hosts_file_.end(), is_listed_there) ||
         (server.names.empty() && std::any_of(patterns_.begin(), patterns_.end(), could_be_it));
}

bool OpenedHosts::opens(const Server& server, const std::string& asked) const {
  if (covers(server.called(asked))) return true;
  // Many sites share an address. But a server also answers to a name that it does not have.
  return !server.is_known_as(asked) &&
         std::any_of(server.names.begin(), server.names.end(),
                     [&](const auto& name) { return covers(server.called(name)); });
}

}  // namespace berm
