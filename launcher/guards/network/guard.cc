// Hosts. Unix sockets are in guard_sockets.cc.

#include "launcher/guards/network/guard.h"

#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "policy/allowances/apply.h"
#include "policy/engine/socket_kind.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostAddresses = 65536;
constexpr size_t kMostNamesPerAddress = 64;
constexpr size_t kMostTargets = 4096;

Refusal refusal_of(const NetworkVerdict& verdict, const Destination& destination) {
  Refusal refusal{.rule = verdict.key, .reason = verdict.reason, .advice = "Do without it."};
  // An open name server would let any name be looked up, and so carry data out.
  if (destination.port == kDnsPort) {
    refusal.advice = "Look names up through libc, or use the proxy in $https_proxy if it is set.";
  } else if (!host_rule_problem(destination.text())) {
    refusal.mend = {Allowance::Kind::kHost, destination.text()};
  }
  if (verdict.rule && !verdict.rule->message.empty()) refusal.advice = escaped(verdict.rule->message);
  return refusal;
}

// Whether a rule refuses this very host, and not just whatever is not listed.
bool is_singled_out(const NetworkVerdict& verdict) {
  std::string problem;
  return verdict.rule && HostPattern::parse(verdict.rule->text, problem).kind != HostPattern::Kind::kAny;
}

}  // namespace

NetworkGuard::NetworkGuard(const Policy::Network& network, std::string state_directory,
                           std::string control_socket, bool quiet)
    : state_directory_(std::move(state_directory)),
      control_socket_(std::move(control_socket)),
      quiet_(quiet),
      dry_run_(network.dry_run),
      rules_(network),
      restricts_hosts_(rules_.restricts_hosts()),
      needs_proxy_(rules_.needs_proxy()),
      reviews_datagrams_(restricts_hosts_ ||
                         std::any_of(network.deny.begin(), network.deny.end(),
                                     [](const Rule& rule) { return !rule.origin.preset; })) {}

NetworkVerdict NetworkGuard::judge(const Destination& destination) const {
  const std::lock_guard lock(mutex_);
  return rules_.judge(destination);
}

void NetworkGuard::grant_host(const std::string& rule) {
  const std::lock_guard lock(mutex_);
  rules_.grant_host(rule);
}

void NetworkGuard::follow(const Policy::Network& network) {
  const std::lock_guard lock(mutex_);
  rules_.renew(kAllowanceOrigin, network);
}

void NetworkGuard::note_allowed(const std::string& target) {
  const std::lock_guard lock(mutex_);
  if (allowed_targets_.size() >= kMostTargets) allowed_targets_.clear();
  allowed_targets_.insert(target);
}

std::optional<Refusal> NetworkGuard::review_lookup(const std::string& name) const {
  if (!restricts_hosts_) return std::nullopt;
  const NetworkVerdict verdict = judge({.name = name});
  if (verdict.allowed) return std::nullopt;
  if (!is_singled_out(verdict)) {
    if (is_own_host_name(name)) return std::nullopt;
    for (const IpAddress& address : addresses_in_hosts_file(name)) {
      if (judge({name, address}).allowed) return std::nullopt;
    }
  }
  return refusal_of(verdict, {.name = name});
}

Resolution NetworkGuard::resolve(const Query& query, Caller& caller) {
  Resolution lookup = look_up(query, caller);
  const std::string name = canonical_name(query.name).value();
  const std::lock_guard lock(mutex_);
  if (names_.size() >= kMostAddresses) names_.clear();
  for (const Resolution::Answer& answer : lookup.answers) {
    std::vector<std::string>& names = names_[answer.address.reached()];
    std::erase(names, name);
    names.insert(names.begin(), name);
    if (names.size() > kMostNamesPerAddress) names.pop_back();
  }
  return lookup;
}

std::vector<std::string> NetworkGuard::names_of(const IpAddress& address) const {
  const std::lock_guard lock(mutex_);
  const auto found = names_.find(address);
  return found == names_.end() ? std::vector<std::string>{""} : found->second;
}

std::optional<Refusal> NetworkGuard::review(Connect& connect) {
  const auto* address = reinterpret_cast<const sockaddr*>(&connect.address);
  const size_t length = connect.address_length;
  std::optional<Refusal> refusal;
  if (const auto endpoint = Endpoint::from_socket_address(address, connect.address_length)) {
    refusal = review_endpoint(connect, *endpoint);
  } else if (!connect.host.empty()) {
    const Destination destination = Destination::parse(connect.host).value();
    connect.target = destination.text();
    if (const NetworkVerdict verdict = judge(destination); !verdict.allowed)
      refusal = refusal_of(verdict, destination);
  } else if (address->sa_family == AF_UNIX && length > offsetof(sockaddr_un, sun_path)) {
    const std::string name(reinterpret_cast<const char*>(address) + offsetof(sockaddr_un, sun_path),
                           length - offsetof(sockaddr_un, sun_path));
    refusal = name[0] == '\0' ? review_abstract_socket(connect, name)
                              : review_socket_file(connect, name.substr(0, name.find('\0')));
  } else {
    return review_other(connect);
  }
  if (!refusal && connect.socket_type == SOCK_DGRAM) {
    const std::lock_guard lock(mutex_);
    connect.routine |= allowed_targets_.contains(connect.target);
  }
  return refusal;
}

std::optional<Refusal> NetworkGuard::review_other(Connect& connect) const {
  const int family = connect.address.ss_family;
  const bool raw = is_internet(family) && connect.socket_type == SOCK_RAW;
  // These stay on the machine, disconnect, or are too short for the kernel to take.
  connect.routine = !raw && (family == AF_UNSPEC || is_ordinary_socket(family, SOCK_STREAM, 0));
  connect.target = raw || family == AF_PACKET ? "a raw socket" : "address family " + std::to_string(family);
  if (connect.routine || !reviews_datagrams_) return std::nullopt;
  return Refusal{.rule = RuleKey::kNetwork,
                 .reason = "the network rules cannot follow such a socket.",
                 .advice = "Use TCP or UDP."};
}

std::optional<Refusal> NetworkGuard::review_endpoint(Connect& connect, Endpoint endpoint) {
  endpoint.address = endpoint.address.reached();
  const bool stream = connect.socket_type == SOCK_STREAM;
  if (stream && connect.host.empty() && proxy_ && endpoint.address == proxy_->address &&
      endpoint.port == proxy_->port) {
    connect.routine = true;  // the proxy puts each request to the Gate
    return std::nullopt;
  }

  // Which of an address's names the caller means cannot be known, so any that is allowed will do.
  const std::vector<std::string> names = connect.host.empty()
                                             ? names_of(endpoint.address)
                                             : std::vector{Destination::parse(connect.host).value().name};
  for (const std::string& name : names) {
    const Destination destination{name, endpoint.address, endpoint.port};
    if (!judge(destination).allowed) continue;
    connect.target = destination.text();
    return std::nullopt;
  }
  Destination destination{names[0], endpoint.address, endpoint.port};
  connect.target = destination.text();
  const NetworkVerdict verdict = judge(destination);
  if (verdict.allowed) return std::nullopt;  // granted just now

  // Several clouds serve DNS on a link-local address, which a preset denies for the sake of other ports.
  if (!restricts_hosts_ && endpoint.port == kDnsPort && verdict.rule && verdict.rule->origin.preset &&
      is_name_server(endpoint.address)) {
    return std::nullopt;
  }
  if (endpoint.address.is_loopback() && !is_singled_out(verdict) &&
      (stream || connect.socket_type == SOCK_DGRAM)) {
    const Receivers receivers = receivers_at(endpoint, stream ? IPPROTO_TCP : IPPROTO_UDP);
    if (receivers && holders_.all_inside(*receivers)) return std::nullopt;
    if (receivers && receivers->empty() && (stream || endpoint.port != kDnsPort)) {
      // Programs poll a port until their own server is up. The kernel would say the same.
      connect.routine = true;
      return Refusal{.error = ECONNREFUSED};
    }
  }
  // Granting the name would not lift a refusal of its address.
  if (!destination.name.empty() && judge({destination.name, std::nullopt, destination.port}).allowed)
    destination.name.clear();
  return refusal_of(verdict, destination);
}

}  // namespace berm
