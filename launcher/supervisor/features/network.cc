// The `network` section: verdicts on connections, lookups for the shim, grants and the built-in proxy.

#include <netdb.h>

#include <nlohmann/json.hpp>

#include "launcher/base/processes/process.h"
#include "launcher/gate/run.h"
#include "launcher/guards/network/guard.h"
#include "launcher/guards/network/proxy/proxy.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

std::vector<std::string> own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

json reply_for(const Lookup& lookup) {
  constexpr size_t kLongestAnswer = 4096;  // the shim reads the reply into a fixed buffer
  if (lookup.failure != 0) return {{"failure", std::to_string(lookup.failure)}};
  std::string addresses;
  for (const Lookup::Answer& answer : lookup.answers) {
    if (addresses.size() + answer.text.size() < kLongestAnswer) addresses += answer.text + " ";
  }
  return {{"addresses", addresses}, {"canonical", escaped(lookup.canonical)}};
}

class Network : public Feature {
 public:
  explicit Network(Run& run)
      : run_(run),
        guard_(run.policy.network, state_directory(), join_path(run.record.directory, kControlSocket)) {
    run.reviews_datagrams = guard_.reviews_datagrams();
    if (guard_.needs_proxy()) {
      proxy_.emplace(Dialer(run.gate, guard_, Upstreams(own_environment())));
      guard_.set_proxy(proxy_->endpoint());
      name_proxy(run.environment, proxy_->endpoint());
    }

    using Access = ControlServer::Access;
    run.control.add("resolve", Access::kAnywhere,
                    [this](const json& request, const Peer& peer) { return resolve(request, peer); });
    run.control.add("grant_host", Access::kOutsideOnly, [this](const json& request, const Peer& peer) {
      const auto host = request.at("host").get<std::string>();
      guard_.grant_host(host);
      return record_grant(peer, "network.allow", host);
    });
    run.control.add("grant_socket", Access::kOutsideOnly, [this](const json& request, const Peer& peer) {
      const std::string socket = unescaped(request.at("socket").get<std::string>());
      guard_.grant_socket(socket);
      return record_grant(peer, "network.sockets", socket);
    });
  }

  void started(pid_t /*child*/) override {
    if (proxy_) proxy_->start();
  }

  void ended(Ending& /*ending*/) override { proxy_.reset(); }

  std::optional<Refusal> review(Connect& connect) override { return guard_.review(connect); }

  void observe(const Event& event) override {
    const bool passed = event.verdict == Outcome::kAllowed || event.verdict == Outcome::kDelayed;
    if (passed && event.action == name_for(Op::kConnect)) guard_.note_allowed(event.target);
  }

 private:
  // The reply's members are described where they are read, in shim/lookup.cc.
  json resolve(const json& request, const Peer& peer) {
    // In sealed mode the broker made the connection, so only the request can say who is asking.
    ProcessCaller caller(peer.pid == getpid() ? request.at("pid").get<pid_t>() : peer.pid);
    if (!is_descendant(caller.pid, getpid()))
      throw Error("only a process of the run can ask it to look up a name");
    const Query query{request.at("name").get<std::string>(), request.value("family", AF_UNSPEC),
                      request.value("flags", 0)};
    if (query.name.empty()) return reply_for(look_up(query, caller));
    const auto name = canonical_name(query.name);
    if (!name)
      return guard_.restricts_hosts() ? json{{"failure", std::to_string(EAI_NONAME)}}
                                      : json{{"unchecked", ""}};

    if (const auto refusal = guard_.review_lookup(*name)) {
      Event event = run_.gate.event_for(caller, name_for(Op::kConnect));
      event.target = *name;
      const Ruling ruling = run_.gate.refuse(event, *refusal);
      if (ruling.error != 0) return {{"refusal", ruling.line}};
    }
    return reply_for(guard_.resolve(query, caller));
  }

  json record_grant(const Peer& peer, const char* rule, const std::string& target) {
    Event event{.pid = peer.pid,
                .program = "berm",
                .action = "grant",
                .target = target,
                .rule = rule,
                .message = "granted " + escaped(target)};
    run_.gate.publish(event);
    return json::object();
  }

  Run& run_;
  NetworkGuard guard_;
  std::optional<Proxy> proxy_;
};

const FeatureRegistration registration(FeatureOrder::kNetwork, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Network>(run);
});

}  // namespace
}  // namespace berm
