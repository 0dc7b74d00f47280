#pragma once

// What the `network` section says of a host or a unix socket. docs/network.md gives the rules' grammar.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"
#include "policy/model/rule_key.h"
#include "policy/network/address.h"
#include "policy/network/host_pattern.h"

namespace berm {

inline constexpr uint16_t kDnsPort = 53;

// What is wrong with an entry of network.only, deny or allow, as a phrase; nothing if it is good.
std::optional<std::string> host_rule_problem(std::string_view text);
// The same for an entry of network.sockets, after ~ and variables are expanded.
std::optional<std::string> socket_rule_problem(std::string_view text);

struct NetworkVerdict {
  bool allowed = true;
  RuleKey key = RuleKey::kNone;  // if no key has a say
  std::optional<Rule> rule;      // the entry that decided; none when the lack of one did
  std::string reason;            // of a refusal: a whole sentence, escaped
};

class HostRules {
 public:
  // Throws Error for a rule with a problem. Socket rules are made real paths here, once, so that a symlink
  // made later cannot redirect one.
  explicit HostRules(const Policy::Network& network);

  // The name and the address are each judged by the rules of their kind, and a denial of either stands.
  // With no port, the verdict is that of the most permitted port.
  NetworkVerdict judge(const Destination& destination) const;

  // For a socket that a process outside the run listens on: its real path, or "@name" if it is abstract.
  NetworkVerdict judge_socket(const std::string& socket) const;

  // Whether an entry of network.allow is an exception to `only` or to some `deny`.
  bool excepts_anything(const Rule& allow) const;

  // Whether a program that looked names up by itself could get round the rules. If so berm does the lookups.
  bool restricts_hosts() const { return restricts_hosts_; }
  // Whether some name can be reached while hosts are restricted.
  bool needs_proxy() const;

  // Each adds a last layer. Throws Error for a rule with a problem.
  void grant_host(const std::string& text);
  void grant_socket(const std::string& text);
  // Replaces the entries of `allow` and `sockets` that have this Origin::file by those in `network`.
  void renew(std::string_view origin, const Policy::Network& network);

 private:
  enum class List : uint8_t { kOnly, kAllow, kDeny };
  struct Entry {
    List list;
    HostPattern pattern;
    Rule rule;
  };
  struct SocketEntry {
    std::string pattern;
    Rule rule;
  };
  // The entries that cover a name, or an address.
  struct Finding {
    const Entry* ruling = nullptr;  // the one of `allow` and `deny` that wins
    const Entry* listed = nullptr;  // the narrowest of `only`
  };

  void add(List list, const Rule& rule);
  void add_socket(const Rule& rule);
  Rule granted(const std::string& text) const;
  template <typename Covers>
  Finding find(uint16_t port, Covers covers) const;
  NetworkVerdict judge_lists(const Destination& destination, uint16_t port) const;
  NetworkVerdict judge_port(const Destination& destination, uint16_t port) const;

  std::vector<Entry> entries_;
  std::vector<SocketEntry> sockets_;
  bool has_only_ = false;
  bool restricts_hosts_ = false;
  bool dry_run_ = false;
  int last_layer_ = 0;
};

}  // namespace berm
