#include "policy/network/host_pattern.h"

#include <fnmatch.h>

#include <algorithm>

namespace berm {
namespace {

constexpr int kV4Prefix = 96;

std::string parse_ports(std::string_view text, HostPattern& pattern) {
  if (text == "*") return "";
  const size_t dash = text.find('-');
  const auto first = parse_port(text.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_port(text.substr(dash + 1));
  if (!first || !last || *first == 0 || *first > *last) {
    return "the port must be a number from 1 to 65535, or a range such as 8000-8100";
  }
  pattern.first_port = *first;
  pattern.last_port = *last;
  return "";
}

std::string parse_range(std::string_view text, HostPattern& pattern) {
  const size_t slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  if (!address)
    return "this is not an address; write it like 192.0.2.1, 192.0.2.0/24 or \"[2001:db8::1]:443\"";
  pattern.kind = HostPattern::Kind::kRange;
  pattern.prefix = 128;
  if (slash != std::string_view::npos) {
    const int offset = text.find(':') == std::string_view::npos ? kV4Prefix : 0;
    const auto bits = parse_port(text.substr(slash + 1));
    if (!bits || *bits + offset > 128) {
      return "the prefix length must be a number from 0 to " + std::to_string(128 - offset);
    }
    pattern.prefix = *bits + offset;
  }
  pattern.address = pattern.prefix == 128 ? address->reached() : *address;
  return "";
}

std::string parse_name(std::string_view text, HostPattern& pattern) {
  if (text.starts_with('.')) return "a name cannot start with a dot; write \"*.example.org\" for subdomains";
  if (text.find('/') != std::string_view::npos) return "a rule names a host and a port, not a path";
  std::string plain(text);
  std::replace(plain.begin(), plain.end(), '*', 'x');
  const auto name = canonical_name(plain);
  if (!name) {
    return "a host name holds only letters, digits, \"-\", \"_\", single dots and \"*\"; write an "
           "international "
           "name in its xn-- form";
  }
  pattern.name = *name;
  for (size_t i = 0; i < pattern.name.size(); ++i) {
    if (text[i] == '*') pattern.name[i] = '*';
  }
  pattern.kind = pattern.name == "localhost" ? HostPattern::Kind::kLoopback : HostPattern::Kind::kName;
  return "";
}

std::string parse_into(std::string_view text, HostPattern& pattern) {
  if (text.find("://") != std::string_view::npos) {
    return "a rule names a host, not a URL; write it like example.org or \"example.org:443\"";
  }
  const auto parts = split_host_and_port(text);
  if (!parts) return "brackets go around an IPv6 address, as in \"[2001:db8::1]:443\"";
  if (parts->host.empty()) return "the host is missing; write \"*:443\" for a port on every host";
  if (parts->port) {
    if (std::string problem = parse_ports(*parts->port, pattern); !problem.empty()) return problem;
  }
  const std::string_view host = parts->host;
  if (host.find_first_not_of('*') == std::string_view::npos) return "";
  const bool numeric = host.find_first_not_of("0123456789.*/") == std::string_view::npos;
  if (numeric || host.find(':') != std::string_view::npos) return parse_range(host, pattern);
  return parse_name(host, pattern);
}

// Two patterns that each have a star share a name exactly when their fixed beginnings and ends agree.
bool names_overlap(const HostPattern& a, const HostPattern& b) {
  if (a.name.find('*') == std::string::npos) return b.covers_name(a.name);
  if (b.name.find('*') == std::string::npos) return a.covers_name(b.name);
  const size_t head = std::min(a.name.find('*'), b.name.find('*'));
  const size_t tail = std::min(a.name.size() - a.name.rfind('*'), b.name.size() - b.name.rfind('*')) - 1;
  return a.name.starts_with(b.name.substr(0, head)) && a.name.ends_with(b.name.substr(b.name.size() - tail));
}

}  // namespace

HostPattern HostPattern::parse(std::string_view text, std::string& problem) {
  HostPattern pattern;
  problem = parse_into(text, pattern);
  return pattern;
}

bool HostPattern::covers_name(const std::string& host) const {
  return kind == Kind::kAny || (kind == Kind::kName && fnmatch(name.c_str(), host.c_str(), 0) == 0);
}

bool HostPattern::covers_address(const IpAddress& host) const {
  if (kind == Kind::kLoopback) return host.is_loopback();
  if (kind != Kind::kRange) return kind == Kind::kAny;
  // ::/0 is every IPv6 address, and no IPv4 one.
  return host.shares_prefix(address, prefix) && (!host.is_v4() || prefix >= kV4Prefix);
}

bool HostPattern::covers(const Destination& destination) const {
  return covers_port(destination.port.value_or(0)) &&
         ((!destination.name.empty() && covers_name(destination.name)) ||
          (destination.address && covers_address(*destination.address)));
}

bool HostPattern::overlaps(const HostPattern& other) const {
  if (first_port > other.last_port || other.first_port > last_port) return false;
  if (kind == Kind::kAny || other.kind == Kind::kAny) return true;
  if (is_about_addresses() != other.is_about_addresses()) return false;
  if (kind == Kind::kName) return names_overlap(*this, other);
  if (kind == Kind::kLoopback && other.kind == Kind::kLoopback) return true;
  const auto holds_part_of = [](const HostPattern& outer, const HostPattern& inner) {
    if (inner.kind == Kind::kRange) return outer.covers_address(inner.address);
    return outer.covers_address(*IpAddress::parse("127.0.0.1")) ||
           outer.covers_address(IpAddress().reached());
  };
  return holds_part_of(*this, other) || holds_part_of(other, *this);
}

uint32_t HostPattern::specificity() const {
  uint32_t host = 0;
  if (kind == Kind::kRange) host = 1 + prefix;
  if (kind == Kind::kLoopback) host = 1 + kV4Prefix + 8;
  if (kind == Kind::kName) {
    const auto stars = static_cast<size_t>(std::count(name.begin(), name.end(), '*'));
    host = stars == 0 ? 256 : static_cast<uint32_t>(1 + name.size() - stars);
  }
  return host << 16 | (UINT16_MAX - (last_port - first_port));
}

}  // namespace berm
