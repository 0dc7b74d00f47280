#pragma once

// The text of one rule about hosts, parsed.

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/network/address.h"

namespace berm {

struct HostPattern {
  enum class Kind : uint8_t {
    kAny,       // "*"
    kName,      // "example.org", "*.example.org"
    kRange,     // "192.0.2.1", "2001:db8::/32"
    kLoopback,  // "localhost"
  };

  // Sets `problem` to a phrase that says what is wrong, or clears it.
  static HostPattern parse(std::string_view text, std::string& problem);

  bool is_about_addresses() const { return kind == Kind::kRange || kind == Kind::kLoopback; }
  bool covers_every_port() const { return first_port == 0 && last_port == UINT16_MAX; }
  bool covers_port(uint16_t port) const { return port >= first_port && port <= last_port; }
  bool covers_name(const std::string& host) const;
  bool covers_address(const IpAddress& host) const;
  // By its name or its address. It has a port.
  bool covers(const Destination& destination) const;
  // Whether some destination is covered by both.
  bool overlaps(const HostPattern& other) const;
  // Higher is narrower: first by host, then by ports.
  uint32_t specificity() const;

  Kind kind = Kind::kAny;
  std::string name;
  IpAddress address;
  int prefix = 0;  // out of 128 bits, for IPv4 too
  uint16_t first_port = 0;
  uint16_t last_port = UINT16_MAX;
};

}  // namespace berm
