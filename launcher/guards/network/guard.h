#pragma once

// The supervisor's verdicts on connections and lookups: the `network` rules, and what only a live run knows,
// such as which names led to an address and who listens on a socket. Thread-safe.

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "launcher/gate/request.h"
#include "launcher/guards/network/holders.h"
#include "launcher/guards/network/resolver.h"
#include "policy/network/host_rules.h"

namespace berm {

class NetworkGuard {
 public:
  // Nothing in `state_directory` can be reached but `control_socket`. `quiet` is the policy's.
  NetworkGuard(const Policy::Network& network, std::string state_directory, std::string control_socket,
               bool quiet = false);

  // As the policy stood at the start. A grant changes none of them.
  bool restricts_hosts() const { return restricts_hosts_; }
  bool needs_proxy() const { return needs_proxy_; }
  // Looking at every sendmsg has a cost, which the presets' denial of link-local addresses does not justify.
  bool reviews_datagrams() const { return reviews_datagrams_; }

  // Before any review.
  void set_proxy(const Endpoint& proxy) { proxy_ = proxy; }

  // Sets `target` and `routine`. SOCK_RAW with an address that is only a family stands for the making of a
  // socket that is not ordinary.
  std::optional<Refusal> review(Connect& connect);

  // A name that could not be reached is not looked up either, since the query itself carries data out.
  std::optional<Refusal> review_lookup(const std::string& name) const;
  // Looks up a name that canonical_name() takes, and remembers where it leads.
  Resolution resolve(const Query& query, Caller& caller);

  // The names that have led to an address, the latest first; or only "".
  std::vector<std::string> names_of(const IpAddress& address) const;

  // The rules alone.
  NetworkVerdict judge(const Destination& destination) const;

  // The Gate let a call to this target through, so further datagrams to it are routine.
  void note_allowed(const std::string& target);

  // Throw Error for a bad rule.
  void grant_host(const std::string& rule);
  void grant_socket(const std::string& rule);
  // Takes the allowances of a newer edition of the policy.
  void follow(const Policy::Network& network);

  SocketHolders& holders() { return holders_; }

 private:
  std::optional<Refusal> review_endpoint(Connect& connect, Endpoint endpoint);
  std::optional<Refusal> review_other(Connect& connect) const;
  std::optional<Refusal> review_socket_file(Connect& connect, const std::string& name);
  std::optional<Refusal> review_abstract_socket(Connect& connect, std::string_view name);
  bool is_listed(const std::string& socket, int file = -1) const;
  Refusal outside_socket(const Connect& connect, const Receivers& listeners) const;

  const std::string state_directory_;
  const std::string control_socket_;
  const bool quiet_;
  const bool dry_run_;
  std::optional<Endpoint> proxy_;
  SocketHolders holders_;

  mutable std::mutex mutex_;
  HostRules rules_;
  std::map<IpAddress, std::vector<std::string>> names_;  // the latest first
  std::unordered_set<std::string> allowed_targets_;

  const bool restricts_hosts_;
  const bool needs_proxy_;
  const bool reviews_datagrams_;
};

}  // namespace berm
