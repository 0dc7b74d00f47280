#include "policy/network/host_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <tuple>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string cite(const Rule& rule) {
  return "\"" + escaped(rule.text) + "\" (" + escaped(rule.origin.where()) + ")";
}

// `*` is a rule's only wildcard.
std::string quoted_for_fnmatch(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (c == '?' || c == '[' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted;
}

// Resolves the names before the first with a wildcard.
std::string real_pattern(const std::string& text) {
  const size_t star = text.find('*');
  if (star == std::string::npos) return real_path(text);
  const size_t slash = text.rfind('/', star);
  return join_path(real_path(text.substr(0, slash + 1)), text.substr(slash + 1));
}

}  // namespace

std::optional<std::string> host_rule_problem(std::string_view text) {
  std::string problem;
  HostPattern::parse(text, problem);
  if (problem.empty()) return std::nullopt;
  return problem;
}

std::optional<std::string> socket_rule_problem(std::string_view text) {
  if (text.starts_with("unix:")) return "write the socket's path alone, without \"unix:\"";
  if (!text.starts_with('/') && !(text.starts_with('@') && text.size() > 1)) {
    return "a socket is an absolute path, or \"@name\" if it is abstract";
  }
  if (text.find('\0') != std::string_view::npos) return "a socket's name cannot hold a NUL";
  if (text.find("**") != std::string_view::npos) return "name a directory to cover every socket beneath it";
  return std::nullopt;
}

HostRules::HostRules(const Policy::Network& network)
    : has_only_(network.only.has_value()), restricts_hosts_(has_only_), dry_run_(network.dry_run) {
  if (network.only) {
    for (const Rule& rule : *network.only) add(List::kOnly, rule);
  }
  for (const Rule& rule : network.deny) add(List::kDeny, rule);
  for (const Rule& rule : network.allow) add(List::kAllow, rule);
  for (const Rule& rule : network.sockets) add_socket(rule);
}

void HostRules::add(List list, const Rule& rule) {
  std::string problem;
  const HostPattern pattern = HostPattern::parse(rule.text, problem);
  if (!problem.empty()) throw Error("bad host \"" + escaped(rule.text) + "\": " + problem);
  if (list == List::kDeny) {
    restricts_hosts_ |= pattern.kind == HostPattern::Kind::kName;
    restricts_hosts_ |= pattern.kind == HostPattern::Kind::kAny && pattern.covers_every_port();
  }
  last_layer_ = std::max(last_layer_, rule.origin.layer);
  entries_.push_back({list, pattern, rule});
}

void HostRules::add_socket(const Rule& rule) {
  if (const auto problem = socket_rule_problem(rule.text)) {
    throw Error("bad socket \"" + escaped(rule.text) + "\": " + *problem);
  }
  sockets_.push_back({quoted_for_fnmatch(rule.text[0] == '@' ? rule.text : real_pattern(rule.text)), rule});
}

Rule HostRules::granted(const std::string& text) const {
  return {.text = text, .origin = {.file = "berm grant", .layer = last_layer_ + 1}};
}

void HostRules::grant_host(const std::string& text) { add(List::kAllow, granted(text)); }

void HostRules::grant_socket(const std::string& text) { add_socket(granted(text)); }

void HostRules::renew(std::string_view origin, const Policy::Network& network) {
  const auto is_old = [&](const auto& entry) { return entry.rule.origin.file == origin; };
  std::erase_if(entries_, is_old);
  std::erase_if(sockets_, is_old);
  for (const Rule& rule : network.allow) {
    if (rule.origin.file == origin) add(List::kAllow, rule);
  }
  for (const Rule& rule : network.sockets) {
    if (rule.origin.file == origin) add_socket(rule);
  }
}

template <typename Covers>
HostRules::Finding HostRules::find(uint16_t port, Covers covers) const {
  const auto rank = [](const Entry& entry) {
    return std::make_tuple(entry.rule.origin.layer, entry.pattern.specificity(), entry.list);
  };
  Finding finding;
  for (const Entry& entry : entries_) {
    if (!entry.pattern.covers_port(port) || !covers(entry.pattern)) continue;
    if (entry.list != List::kOnly) {
      if (finding.ruling == nullptr || rank(entry) > rank(*finding.ruling)) finding.ruling = &entry;
    } else if (finding.listed == nullptr ||
               entry.pattern.specificity() > finding.listed->pattern.specificity()) {
      finding.listed = &entry;
    }
  }
  return finding;
}

NetworkVerdict HostRules::judge_lists(const Destination& destination, uint16_t port) const {
  std::optional<IpAddress> address = destination.address;
  if (!address && destination.name == "localhost") address = IpAddress::parse("127.0.0.1");
  if (address) address = address->reached();

  Finding by_name;
  Finding by_address;
  if (!destination.name.empty()) {
    by_name = find(port, [&](const HostPattern& pattern) { return pattern.covers_name(destination.name); });
  }
  if (address)
    by_address = find(port, [&](const HostPattern& pattern) { return pattern.covers_address(*address); });

  const auto is = [](const Entry* entry, List list) { return entry != nullptr && entry->list == list; };
  const auto denial = [&](const Entry& entry) {
    const bool hidden = entry.pattern.is_about_addresses() && !destination.name.empty();
    const std::string subject = hidden ? "its address, " + address->text() + "," : "it";
    return NetworkVerdict{false, RuleKey::kNetworkDeny, entry.rule,
                          "network.deny covers " + subject + " with " + cite(entry.rule) + "."};
  };
  const Entry* const rulings[] = {by_name.ruling, by_address.ruling};
  for (const Entry* entry : rulings) {
    if (is(entry, List::kDeny) && entry->pattern.kind != HostPattern::Kind::kAny) return denial(*entry);
  }

  // A denial of "*" yields to an exception of either kind.
  const Entry* permit = nullptr;
  for (const Entry* entry : rulings) {
    if (is(entry, List::kAllow)) permit = entry;
  }
  if (permit == nullptr) {
    for (const Entry* entry : rulings) {
      if (entry != nullptr) return denial(*entry);
    }
    if (!has_only_) return {};
  }
  if (permit == nullptr ||
      (permit->pattern.kind == HostPattern::Kind::kName && by_address.listed != nullptr)) {
    permit = by_address.listed != nullptr ? by_address.listed : by_name.listed;
  }
  if (permit == nullptr && dry_run_)
    return {false, RuleKey::kNetworkOnly, std::nullopt,
            "a dry run closes the network, but for network.allow."};
  if (permit == nullptr) {
    const bool empty = std::none_of(entries_.begin(), entries_.end(),
                                    [](const Entry& entry) { return entry.list == List::kOnly; });
    return {false, RuleKey::kNetworkOnly, std::nullopt,
            empty ? "network.only is empty, which closes the network." : "network.only does not list it."};
  }

  // Whoever controls an allowed name could otherwise point it at a cloud's credential service.
  const RuleKey key = permit->list == List::kOnly ? RuleKey::kNetworkOnly : RuleKey::kNetworkAllow;
  if (restricts_hosts_ && permit->pattern.kind == HostPattern::Kind::kName && address &&
      address->is_link_local()) {
    return {false, key, std::nullopt,
            std::string(name_for(key)) + " lists the name, but not its link-local address, " +
                address->text() + "."};
  }
  return {true, key, permit->rule};
}

// A name server answers for every name, so a rule that merely covers its address, such as "localhost", must
// not open it.
NetworkVerdict HostRules::judge_port(const Destination& destination, uint16_t port) const {
  NetworkVerdict verdict = judge_lists(destination, port);
  if (port != kDnsPort || !restricts_hosts_) return verdict;
  std::string problem;
  if (verdict.rule &&
      (!verdict.allowed || HostPattern::parse(verdict.rule->text, problem).first_port == kDnsPort))
    return verdict;
  const RuleKey key = has_only_ ? RuleKey::kNetworkOnly : RuleKey::kNetworkDeny;
  return {false, key, std::nullopt,
          "direct DNS is closed while " + std::string(name_for(key)) + " restricts hosts."};
}

NetworkVerdict HostRules::judge(const Destination& destination) const {
  if (destination.port) return judge_port(destination, *destination.port);
  // No rule names port 0, so it stands for the ports that none names. The verdict can change only where
  // some rule's range starts or ends.
  NetworkVerdict general = judge_port(destination, 0);
  if (general.allowed) return general;
  for (const Entry& entry : entries_) {
    if (entry.pattern.covers_every_port()) continue;
    const bool denies = entry.list == List::kDeny;
    const auto port = static_cast<uint16_t>(denies ? entry.pattern.last_port + 1 : entry.pattern.first_port);
    if (NetworkVerdict verdict = judge_port(destination, port); verdict.allowed) return verdict;
  }
  return general;
}

NetworkVerdict HostRules::judge_socket(const std::string& socket) const {
  const bool abstract = socket.starts_with('@');
  for (auto entry = sockets_.rbegin(); entry != sockets_.rend(); ++entry) {
    if (entry->pattern.starts_with('@') != abstract) continue;
    const int flags = abstract ? 0 : FNM_PATHNAME | FNM_LEADING_DIR;
    if (entry->pattern == "/" || fnmatch(entry->pattern.c_str(), socket.c_str(), flags) == 0) {
      return {true, RuleKey::kSockets, entry->rule};
    }
  }
  return {false, RuleKey::kSockets, std::nullopt,
          dry_run_ ? "it leads to a process outside the run, and a dry run closes network.sockets."
                   : "it leads to a process outside the run, and network.sockets does not list it."};
}

bool HostRules::excepts_anything(const Rule& allow) const {
  if (has_only_) return true;
  std::string problem;
  const HostPattern pattern = HostPattern::parse(allow.text, problem);
  return problem.empty() && std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
           return entry.list == List::kDeny && entry.pattern.overlaps(pattern);
         });
}

bool HostRules::needs_proxy() const {
  if (!restricts_hosts_) return false;
  return !has_only_ || std::any_of(entries_.begin(), entries_.end(), [](const Entry& entry) {
    return entry.list != List::kDeny && !entry.pattern.is_about_addresses();
  });
}

}  // namespace berm
