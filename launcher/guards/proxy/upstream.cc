#include "launcher/guards/proxy/upstream.h"

#include <algorithm>

#include "policy/network/host_pattern.h"
#include "policy/support/encodings.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string upper(std::string text) {
  for (char& c : text) c = static_cast<char>(toupper(c));
  return text;
}

// The lower-case variable wins, as in curl.
std::string variable(const std::vector<std::string>& environment, const std::string& name) {
  for (const std::string& prefix : {name + "=", upper(name) + "="}) {
    for (const std::string& entry : environment) {
      if (entry.starts_with(prefix) && entry != prefix) return entry.substr(prefix.size());
    }
  }
  return "";
}

std::optional<Upstream> read_upstream(const std::vector<std::string>& environment, std::string name) {
  if (variable(environment, name).empty()) name = "all_proxy";
  std::string url = variable(environment, name);
  if (url.empty()) return std::nullopt;
  // The value may hold a password, so no message quotes it.
  Upstream unusable{.problem = "the user's $" + name +
                               " is not an http:// proxy, the only kind that berm can pass requests to."};
  if (const size_t scheme = url.find("://"); scheme != std::string::npos) {
    if (upper(url.substr(0, scheme)) != "HTTP") return unusable;
    url.erase(0, scheme + 3);
  }
  Upstream upstream;
  if (const size_t at = url.rfind('@'); at != std::string::npos) {
    std::string credentials = percent_decoded(std::string_view(url).substr(0, at));
    if (credentials.find(':') == std::string::npos) credentials += ':';
    upstream.authorization = "Basic " + base64(credentials);
    url.erase(0, at + 1);
  }
  const auto proxy = Destination::parse(url.substr(0, url.find('/')));
  if (!proxy) return unusable;
  upstream.proxy = *proxy;
  upstream.proxy.port = proxy->port.value_or(80);
  return upstream;
}

}  // namespace

Upstreams::Upstreams(const std::vector<std::string>& environment)
    : for_plain_(read_upstream(environment, "http_proxy")),
      for_tunnels_(read_upstream(environment, "https_proxy")) {
  std::string list = variable(environment, "no_proxy");
  std::replace(list.begin(), list.end(), ' ', ',');
  for (std::string entry : split(list, ',')) {
    if (entry.starts_with("*.")) entry.erase(0, 1);
    if (entry.starts_with('.')) entry.erase(0, 1);
    if (entry.empty()) continue;
    exempt_.push_back(entry);
    exempt_.push_back("*." + entry);  // a name covers its subdomains
  }
}

bool Upstreams::is_exempt(const Destination& destination) const {
  if (destination.name == "localhost" ||
      (destination.address && destination.address->reached().is_loopback()))
    return true;
  return std::any_of(exempt_.begin(), exempt_.end(), [&](const std::string& entry) {
    std::string problem;
    const HostPattern pattern = HostPattern::parse(entry, problem);
    return problem.empty() && pattern.covers(destination);
  });
}

std::optional<Upstream> Upstreams::choose(const Destination& destination, bool tunnel) const {
  if (is_exempt(destination)) return std::nullopt;
  return tunnel ? for_tunnels_ : for_plain_;
}

bool Upstreams::is_at(const Server& server) const {
  const auto is_it = [&server](const std::optional<Upstream>& upstream) {
    if (!upstream || upstream->proxy.port != server.port) return false;
    const Destination& proxy = upstream->proxy;
    return proxy.address ? proxy.address == server.address : server.is_known_as(proxy.name);
  };
  return is_it(for_plain_) || is_it(for_tunnels_);
}

void name_proxy(std::vector<std::string>& environment, const Endpoint& proxy) {
  std::erase_if(environment, [](const std::string& entry) {
    const std::string name = upper(entry.substr(0, entry.find('=')));
    return name == "HTTP_PROXY" || name == "HTTPS_PROXY" || name == "ALL_PROXY" || name == "NO_PROXY";
  });
  const std::string url = "http://" + Destination{"", proxy.address, proxy.port}.text();
  for (const char* name : {"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"})
    environment.push_back(name + ("=" + url));
  for (const char* name : {"no_proxy", "NO_PROXY"})
    environment.push_back(std::string(name) + "=localhost,127.0.0.1,::1");
}

}  // namespace berm
