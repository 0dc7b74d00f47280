#pragma once

// Addresses and host names in the one spelling that rules are compared in.

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace berm {

// IPv4 is held as ::ffff:a.b.c.d, so the two ways to write it are one value.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  // Four decimal numbers, or IPv6 without brackets.
  static std::optional<IpAddress> parse(std::string_view text);
  // From the 4 bytes of AF_INET or the 16 of AF_INET6.
  static IpAddress from_bytes(int family, const void* raw);

  bool is_v4() const;
  bool is_unspecified() const;
  bool is_loopback() const;
  bool is_link_local() const;
  // Where a connection to this address arrives: the kernel reads 0.0.0.0 and :: as loopback.
  IpAddress reached() const;
  bool shares_prefix(const IpAddress& other, int bits) const;
  std::string text() const;

  bool operator==(const IpAddress&) const = default;
  bool operator<(const IpAddress& other) const { return std::memcmp(this, &other, sizeof other) < 0; }
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  // Nothing unless it is a whole AF_INET or AF_INET6 address.
  static std::optional<Endpoint> from_socket_address(const sockaddr* address, socklen_t length);
  // Returns the length.
  socklen_t to_socket_address(sockaddr_storage& storage) const;
};

// What is being reached, as far as it is known. At least one of `name` and `address` is set.
struct Destination {
  std::string name;  // from canonical_name()
  std::optional<IpAddress> address;
  std::optional<uint16_t> port;

  // "example.org", "example.org:443", "192.0.2.1:80", "::1" or "[::1]:80".
  static std::optional<Destination> parse(std::string_view text);
  // In the same form, by name if it has one.
  std::string text() const;
};

// In lower case and without a final dot, or nothing if this cannot be a host's name.
std::optional<std::string> canonical_name(std::string_view name);

// From 0 to 65535.
std::optional<uint16_t> parse_port(std::string_view text);

struct HostAndPort {
  std::string_view host;  // without brackets
  std::optional<std::string_view> port;
};

// Nothing if the brackets are misplaced.
std::optional<HostAndPort> split_host_and_port(std::string_view text);

}  // namespace berm
