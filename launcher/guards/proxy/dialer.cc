#include "launcher/guards/proxy/dialer.h"

#include <netdb.h>
#include <poll.h>

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr int kForbidden = 403;
constexpr int kBadGateway = 502;
constexpr uint64_t kPatience = 60 * kSecond;
constexpr uint64_t kPatienceWithMoreToTry = 3 * kSecond;

Dialed failure(int status, const std::string& reason) {
  return {.status = status, .reason = "berm: " + reason};
}

// Few clients show what a proxy answered, so the line also goes where every other refusal does.
Dialed refusal(const Ruling& ruling, const Destination& destination, const Caller& caller) {
  if (ruling.error == ECONNREFUSED)
    return failure(kBadGateway, "nothing listens on " + destination.text() + ".");
  if (ruling.line.empty())
    return failure(kForbidden, "refused connect to " + destination.text() + "; `berm why` says why.");
  write_to_stderr_of(caller.pid, ruling.line);
  return {.status = kForbidden, .reason = ruling.line.substr(0, ruling.line.find('\n'))};
}

// False, with errno set, if the deadline passes or the caller gives up.
bool await(int fd, short events, uint64_t deadline, Caller& caller) {
  while (monotonic_ns() < deadline && !caller.gave_up()) {
    pollfd watched{.fd = fd, .events = events};
    if (poll(&watched, 1, 20) > 0) return true;
  }
  errno = ETIMEDOUT;
  return false;
}

Dialed connect_to_first(const std::vector<IpAddress>& addresses, const Destination& destination,
                        Caller& caller) {
  int error = 0;
  for (const IpAddress& address : addresses) {
    sockaddr_storage storage;
    const socklen_t length = Endpoint{address, destination.port.value_or(0)}.to_socket_address(storage);
    Fd server(socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const uint64_t deadline =
        monotonic_ns() + (&address == &addresses.back() ? kPatience : kPatienceWithMoreToTry);
    socklen_t size = sizeof error;
    if (!server ||
        (connect(server.get(), reinterpret_cast<sockaddr*>(&storage), length) != 0 && errno != EINPROGRESS) ||
        !await(server.get(), POLLOUT, deadline, caller) ||
        getsockopt(server.get(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) {
      error = errno;
    }
    if (error == 0) return {.server = std::move(server), .address = address.reached()};
  }
  return failure(kBadGateway, "cannot connect to " + destination.text() + ": " + error_text(error) + ".");
}

// Leaves `addresses` empty if it fails.
Dialed find_addresses(const Destination& destination, Caller& caller, std::vector<IpAddress>& addresses) {
  if (destination.address) {
    addresses.push_back(*destination.address);
    return {};
  }
  const Resolution lookup = look_up({destination.name}, caller);
  for (const Resolution::Answer& answer : lookup.answers) addresses.push_back(answer.address);
  if (lookup.failure == 0) return {};
  return failure(kBadGateway,
                 "cannot look up " + destination.name + ": " + gai_strerror(lookup.failure) + ".");
}

}  // namespace

Dialed Dialer::dial(const Destination& destination, bool tunnel, Caller& caller) const {
  if (caller.pid == 0) return failure(kForbidden, "this proxy serves only the processes of its own run.");
  const auto upstream = upstreams_.choose(destination, tunnel);
  return upstream ? dial_through(*upstream, destination, caller) : dial_directly(destination, caller);
}

Dialed Dialer::dial_directly(const Destination& destination, Caller& caller) const {
  Connect connect{.caller = caller, .socket_type = SOCK_STREAM, .host = destination.text()};
  const bool may_look_up = destination.address || !guard_.review_lookup(destination.name);
  if (!may_look_up) {
    if (const Ruling ruling = gate_.connect(connect); ruling.error != 0)
      return refusal(ruling, destination, caller);
  }
  std::vector<IpAddress> addresses;
  if (Dialed failed = find_addresses(destination, caller, addresses); addresses.empty()) return failed;

  if (may_look_up) {
    // The Gate sees one address that stands for the rest: an allowed one, or else the one that it may yet
    // waive.
    std::vector<IpAddress> allowed = addresses;
    std::erase_if(allowed, [&](const IpAddress& address) {
      return !guard_.judge({destination.name, address, destination.port}).allowed;
    });
    // A server of the run's own is likelier to listen on IPv4.
    const auto v4 =
        std::find_if(addresses.begin(), addresses.end(), [](const IpAddress& each) { return each.is_v4(); });
    if (allowed.empty()) allowed.push_back(v4 == addresses.end() ? addresses[0] : *v4);
    addresses = std::move(allowed);
    connect.address_length =
        Endpoint{addresses[0], destination.port.value_or(0)}.to_socket_address(connect.address);
    if (const Ruling ruling = gate_.connect(connect); ruling.error != 0)
      return refusal(ruling, destination, caller);
  }
  return connect_to_first(addresses, destination, caller);
}

Dialed Dialer::dial_through(const Upstream& upstream, const Destination& destination, Caller& caller) const {
  Connect connect{.caller = caller, .socket_type = SOCK_STREAM, .host = destination.text()};
  if (const Ruling ruling = gate_.connect(connect); ruling.error != 0)
    return refusal(ruling, destination, caller);
  if (!upstream.problem.empty()) {
    write_to_stderr_of(caller.pid, "berm: " + upstream.problem + "\n");
    return failure(kBadGateway, upstream.problem);
  }

  std::vector<IpAddress> addresses;
  if (Dialed failed = find_addresses(upstream.proxy, caller, addresses); addresses.empty()) return failed;
  Dialed dialed = connect_to_first(addresses, upstream.proxy, caller);
  dialed.upstream = true;
  dialed.authorization = upstream.authorization;
  return dialed;
}

}  // namespace berm
