#pragma once

// Name lookups, which the supervisor makes on a run's behalf.

#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/network/address.h"

namespace berm {

struct Query {
  std::string name;  // empty for this machine's own wildcard or loopback addresses
  int family = AF_UNSPEC;
  int flags = 0;  // of getaddrinfo; only those that choose addresses count
};

struct Resolution {
  struct Answer {
    IpAddress address;
    std::string text;  // as getaddrinfo would take it back, with its family and scope
  };

  int failure = 0;  // EAI_NONAME and the like
  std::string canonical;
  std::vector<Answer> answers;
};

// Blocks until the system's resolver answers, or fails with EAI_AGAIN once the caller gives up.
Resolution look_up(const Query& query, Caller& caller);

// What /etc/hosts says of a canonical name, which takes no query that could leave the machine.
std::vector<IpAddress> addresses_in_hosts_file(const std::string& name);

// Whether /etc/resolv.conf names this server.
bool is_name_server(const IpAddress& address);

bool is_own_host_name(const std::string& name);

}  // namespace berm
