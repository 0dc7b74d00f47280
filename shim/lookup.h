#pragma once

#include <string_view>

#include "shim/memory.h"

namespace berm::shim {

// Has the supervisor check a host's name and look it up, so that it knows the addresses by that name when the
// program connects. It may take as long as DNS does, so it goes over the control socket in both modes.
class HostLookup {
 public:
  // `family` and `flags` are getaddrinfo's, and "" is its null name.
  HostLookup(const char* name, int family, int flags);

  // Whether libc is to do the lookup after all.
  bool is_left_to_libc() const { return left_to_libc_; }
  // 0, or an EAI code. EAI_SYSTEM is a refusal, which has been printed.
  int failure() const { return failure_; }

  const char* canonical_name() const { return canonical_; }
  // Each address in turn, as text; then null.
  const char* next_address();

 private:
  bool exchange(std::string_view request);
  void read_reply();

  PathSpace space_;
  bool left_to_libc_ = false;
  int failure_ = 0;
  const char* canonical_ = nullptr;
  char* addresses_ = nullptr;
};

}  // namespace berm::shim
