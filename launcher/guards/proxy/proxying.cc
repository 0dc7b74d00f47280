#include "launcher/guards/proxy/proxying.h"

#include <memory>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/relay.h"
#include "launcher/guards/proxy/trust_bundle.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

constexpr const char* kDeadProxy =
    "berm's proxy, which connections to this server must go through, has ended.";

std::vector<std::string> joined(std::initializer_list<std::vector<std::string>> lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// The caller gets the kernel's own answer, with no word from berm.
Refusal as_the_kernel_says(Connect& connect, int error) {
  connect.routine = true;
  return {.error = error, .firm = true};
}

}  // namespace

Proxying::Proxying(Gate& gate, EventBus& events, NetworkGuard& network, const Tokens& tokens,
                   Spending& spending, std::string program)
    : network_(network),
      policy_{.http = gate.rules().policy.http, .approval = {.ask = gate.rules().policy.approval.ask}},
      rules_(policy_),
      opened_(joined({rules_.hosts(), tokens.hosts(), spending.hosts()})),
      upstreams_(opens_hosts() || network.needs_proxy() ? own_environment() : std::vector<std::string>()),
      dialer_(gate, network, upstreams_),
      services_{gate, events, dialer_, opened_, rules_, tokens, spending},
      process_(std::move(program)) {
  if (opens_hosts()) order_authority();
  // A program would take its requests to the user's own proxy, out of sight.
  if (!network.needs_proxy() && !upstreams_.any()) return;
  listener_ = Doorway::listen_on_loopback(endpoint_);
  network.set_proxy(endpoint_);
}

void Proxying::introduce(std::vector<std::string>& environment, const std::string& temp_directory) {
  if (listener_) name_proxy(environment, endpoint_);
  if (!opens_hosts()) return;
  name_trust_bundle(environment, temp_directory, std::exchange(roots_, {}), process_.await_certificate());
}

// Programs read what they trust as they start, so the authority cannot wait for the first connection.
void Proxying::order_authority() {
  process_.launch();
  roots_ = trusted_roots();
  // A root that an earlier run had planted would let a server of its choosing be sent the tokens.
  process_.order_authority(opened_.rules(), services_.tokens.hosts().empty()
                                                ? roots_
                                                : trusted_roots(&services_.gate.rules().image));
}

void Proxying::start() {
  if (listener_)
    doorway_.admit(std::move(listener_), [this](Fd client) { serve_proxy_client(std::move(client)); });
}

void Proxying::end() {
  process_.stop();
  doorway_.close();
}

void Proxying::serve_proxy_client(Fd client) {
  // Anyone on the machine can reach a loopback port, and must not borrow the user's proxy password by it.
  const auto socket = other_end_of(client.get());
  const pid_t holder = socket ? network_.holders().holder_of(*socket).value_or(0) : 0;
  std::optional<Link> link;
  try {
    link = process_.hand_over({{"order", ProxyOrder::kRequest}}, {client.get()});
  } catch (const Error& error) {
    const std::string reason = process_.has_died() ? kDeadProxy : error.what();
    const std::string answer =
        "HTTP/1.1 503 berm: " + reason + "\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    send(client.get(), answer.data(), answer.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (holder != 0) write_to_stderr_of(holder, "berm: " + reason + "\n");
    return;
  }
  client.reset();
  ProxiedCaller caller(*link, holder, std::nullopt);
  ProxyConversation(services_, caller).hold(*link);
}

std::optional<Refusal> Proxying::review(Connect& connect) {
  constexpr uint16_t kQuic = 443;
  const auto endpoint = Endpoint::from_socket_address(reinterpret_cast<const sockaddr*>(&connect.address),
                                                      connect.address_length);
  if (!endpoint || !connect.host.empty() || connect.diverted) return std::nullopt;
  const IpAddress address = endpoint->address.reached();
  Server server{network_.names_of(address), address, endpoint->port};
  std::erase(server.names, "");
  if (connect.socket_type != SOCK_STREAM) {
    // A client that is refused QUIC falls back on TCP.
    const bool is_quic =
        connect.socket_type == SOCK_DGRAM && server.port == kQuic && opened_.opens(server, "");
    return is_quic ? std::optional(as_the_kernel_says(connect, ECONNREFUSED)) : std::nullopt;
  }
  if (upstreams_.is_at(server)) {
    doorway_.divert(connect, [this](Fd client) { serve_proxy_client(std::move(client)); });
    return std::nullopt;
  }
  if (!opened_.watches(server)) return std::nullopt;
  return lead(connect, Onward(connect), RuleKey::kHttp,
              {{"order", ProxyOrder::kDiverted}, {"host", address.text()}},
              [this, server](const Link& link, Caller& caller) {
                ProxyConversation(services_, caller, server).hold(link);
              });
}

std::optional<Refusal> Proxying::lead(Connect& connect, const Onward& onward, RuleKey rule,
                                      const nlohmann::json& order, const Converse& converse) {
  if (process_.has_died())
    return Refusal{.rule = rule, .reason = kDeadProxy, .advice = "Tell the user; a new run mends it."};
  const auto server = std::make_shared<Fd>(onward.begin_connecting());
  if (!*server) return as_the_kernel_says(connect, errno);
  doorway_.divert(connect, [this, server, order, converse, pid = connect.caller.pid,
                            facts = connect.caller.process](Fd client) {
    const Link link = process_.hand_over(order, {client.get(), server->get()});
    client.reset();
    server->reset();
    ProxiedCaller caller(link, pid, facts);
    converse(link, caller);
  });
  return std::nullopt;
}

}  // namespace berm
