// berm-proxy: reads what a run and its servers say to each other, apart from the supervisor, which starts it
// and is its standard input. It holds no policy. See launcher/base/control/proxy_protocol.h.

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <thread>

#include "launcher/proxy/databases/relays.h"
#include "launcher/proxy/web.h"
#include "policy/support/files.h"

namespace berm {
namespace {

void serve_connection(const nlohmann::json& order, std::vector<Fd> descriptors, Authority* authority,
                      DatabaseRelays* databases) {
  try {
    Stream client(std::move(descriptors.at(1)));
    SupervisorLine supervisor(Link(std::move(descriptors.at(0))), client);
    if (order.at("order") == ProxyOrder::kRequest) return serve_proxy_client(client, supervisor, authority);
    Stream server(std::move(descriptors.at(2)));
    if (order.at("order") == ProxyOrder::kDatabase)
      return databases->serve(order.at("kind"), client, server, supervisor, order.at("checks_tls"));
    serve_watched(client, server, order.at("host"), supervisor, *authority);
  } catch (...) {  // NOLINT(bugprone-empty-catch): closing the connection is the refusal
  }
}

void serve(const Link& supervisor, std::optional<Authority>& authority, DatabaseRelays& databases) {
  for (;;) {
    std::vector<Fd> descriptors;
    const std::optional<nlohmann::json> order = supervisor.receive(&descriptors);
    if (!order) return;
    if (order->at("order") == ProxyOrder::kCertify) {
      authority.emplace(order->at("hosts"), read_all(descriptors.at(0).get()).value_or(""));
      supervisor.send({{"certificate", authority->certificate()}});
      continue;
    }
    try {
      std::thread(serve_connection, *order, std::move(descriptors), authority ? &*authority : nullptr,
                  &databases)
          .detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): likewise
    }
  }
}

}  // namespace
}  // namespace berm

int main() {
  // Its memory holds tokens and the authority's key.
  prctl(PR_SET_DUMPABLE, 0);
  signal(SIGPIPE, SIG_IGN);
  berm::raise_descriptor_limit();
  std::optional<berm::Authority> authority;
  berm::DatabaseRelays databases;
  try {
    berm::serve(berm::Link(berm::Fd(STDIN_FILENO)), authority, databases);
  } catch (const std::exception& failure) {
    puts(failure.what());
    fflush(stdout);
    _exit(1);
  }
  _exit(0);  // with its connections still open
}
