#pragma once

#include <linux/capability.h>

#include <cstdint>

namespace berm {

constexpr uint64_t capability(int number) { return uint64_t{1} << number; }

// What root keeps inside a sealed run: enough to own and read files and to become another user, but nothing
// that reaches around Landlock or the filter.
inline constexpr uint64_t kKeptCapabilities =
    capability(CAP_CHOWN) | capability(CAP_DAC_OVERRIDE) | capability(CAP_FOWNER) | capability(CAP_FSETID) |
    capability(CAP_KILL) | capability(CAP_SETGID) | capability(CAP_SETUID) | capability(CAP_SETPCAP) |
    capability(CAP_NET_BIND_SERVICE) | capability(CAP_LEASE) | capability(CAP_AUDIT_WRITE);

// Of the calling thread.
struct Capabilities {
  uint64_t effective = 0;
  uint64_t permitted = 0;
  uint64_t inheritable = 0;

  static Capabilities get();
  bool set() const;
};

}  // namespace berm
