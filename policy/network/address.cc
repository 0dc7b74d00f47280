#include "policy/network/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstring>

namespace berm {
namespace {

constexpr size_t kV4Offset = 12;
constexpr IpAddress kAnyV4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0, 0, 0}};
constexpr IpAddress kLoopbackV4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}};
constexpr IpAddress kLoopbackV6{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const int family = text.find(':') == std::string_view::npos ? AF_INET : AF_INET6;
  in6_addr raw{};
  if (inet_pton(family, std::string(text).c_str(), &raw) != 1) return std::nullopt;
  return from_bytes(family, &raw);
}

IpAddress IpAddress::from_bytes(int family, const void* raw) {
  IpAddress address = kAnyV4;
  const size_t offset = family == AF_INET ? kV4Offset : 0;
  std::memcpy(address.bytes.data() + offset, raw, address.bytes.size() - offset);
  return address;
}

bool IpAddress::is_v4() const { return shares_prefix(kAnyV4, 96); }

bool IpAddress::is_unspecified() const { return *this == kAnyV4 || *this == IpAddress(); }

bool IpAddress::is_loopback() const { return shares_prefix(kLoopbackV4, 104) || *this == kLoopbackV6; }

bool IpAddress::is_link_local() const {
  if (is_v4()) return bytes[kV4Offset] == 169 && bytes[kV4Offset + 1] == 254;
  return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

IpAddress IpAddress::reached() const {
  if (!is_unspecified()) return *this;
  return is_v4() ? kLoopbackV4 : kLoopbackV6;
}

bool IpAddress::shares_prefix(const IpAddress& other, int bits) const {
  const size_t whole = bits / 8;
  if (std::memcmp(bytes.data(), other.bytes.data(), whole) != 0) return false;
  return bits % 8 == 0 || ((bytes[whole] ^ other.bytes[whole]) >> (8 - bits % 8)) == 0;
}

std::string IpAddress::text() const {
  char buffer[INET6_ADDRSTRLEN];
  inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes.data() + (is_v4() ? kV4Offset : 0), buffer, sizeof buffer);
  return buffer;
}

std::optional<Endpoint> Endpoint::from_socket_address(const sockaddr* address, socklen_t length) {
  if (length >= sizeof(sockaddr_in) && address->sa_family == AF_INET) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(address);
    return Endpoint{IpAddress::from_bytes(AF_INET, &v4->sin_addr), ntohs(v4->sin_port)};
  }
  // The kernel also takes the older form, which has no scope.
  if (length >= offsetof(sockaddr_in6, sin6_scope_id) && address->sa_family == AF_INET6) {
    const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
    return Endpoint{IpAddress::from_bytes(AF_INET6, &v6->sin6_addr), ntohs(v6->sin6_port)};
  }
  return std::nullopt;
}

socklen_t Endpoint::to_socket_address(sockaddr_storage& storage) const {
  storage = {};
  if (address.is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, address.bytes.data() + kV4Offset, sizeof v4.sin_addr);
    std::memcpy(&storage, &v4, sizeof v4);
    return sizeof v4;
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
  std::memcpy(&storage, &v6, sizeof v6);
  return sizeof v6;
}

std::optional<Destination> Destination::parse(std::string_view text) {
  const auto parts = split_host_and_port(text);
  if (!parts) return std::nullopt;
  Destination destination;
  if (parts->port) {
    destination.port = parse_port(*parts->port);
    if (!destination.port) return std::nullopt;
  }
  destination.address = IpAddress::parse(parts->host);
  if (destination.address) return destination;
  const auto name = canonical_name(parts->host);
  if (!name) return std::nullopt;
  destination.name = *name;
  return destination;
}

std::string Destination::text() const {
  std::string host = name.empty() && address ? address->text() : name;
  if (!port) return host;
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  return host + ":" + std::to_string(*port);
}

std::optional<std::string> canonical_name(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  if (name.empty() || name.size() > 253 || name.starts_with('.') || name.ends_with('.') ||
      name.find("..") != std::string_view::npos) {
    return std::nullopt;
  }
  std::string lower(name);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' && c != '.') return std::nullopt;
  }
  return lower;
}

std::optional<uint16_t> parse_port(std::string_view text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return port;
}

std::optional<HostAndPort> split_host_and_port(std::string_view text) {
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    const std::string_view host = text.substr(1, close - 1);
    const std::string_view rest = text.substr(close + 1);
    if (rest.empty()) return HostAndPort{host};
    if (!rest.starts_with(':')) return std::nullopt;
    return HostAndPort{host, rest.substr(1)};
  }
  if (std::count(text.begin(), text.end(), ':') != 1) return HostAndPort{text};
  const size_t colon = text.find(':');
  return HostAndPort{text.substr(0, colon), text.substr(colon + 1)};
}

}  // namespace berm
