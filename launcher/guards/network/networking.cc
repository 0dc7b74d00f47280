#include "launcher/guards/network/networking.h"

#include <netdb.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "launcher/base/processes/process.h"
#include "launcher/base/runs/runs.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

json reply_for(const Resolution& lookup) {
  constexpr size_t kLongestAnswer = 4096;  // the shim reads the reply into a fixed buffer
  if (lookup.failure != 0) return {{"failure", std::to_string(lookup.failure)}};
  std::string addresses;
  for (const Resolution::Answer& answer : lookup.answers) {
    if (addresses.size() + answer.text.size() < kLongestAnswer) addresses += answer.text + " ";
  }
  return {{"addresses", addresses}, {"canonical", escaped(lookup.canonical)}};
}

}  // namespace

Networking::Networking(Gate& gate, EventBus& events, const std::string& run_directory)
    : gate_(gate),
      events_(events),
      guard_(gate.rules().policy.network, state_directory(), join_path(run_directory, kControlSocket),
             gate.rules().policy.quiet) {}

void Networking::serve(ControlServer& control) {
  using Access = ControlServer::Access;
  control.add("resolve", Access::kAnywhere,
              [this](const json& request, const Peer& peer) { return resolve(request, peer); });
  control.add("grant_host", Access::kOutsideOnly, [this](const json& request, const Peer& peer) {
    const auto host = request.at("host").get<std::string>();
    guard_.grant_host(host);
    return record_grant(peer, RuleKey::kNetworkAllow, host);
  });
  control.add("grant_socket", Access::kOutsideOnly, [this](const json& request, const Peer& peer) {
    const std::string socket = unescaped(request.at("socket").get<std::string>());
    guard_.grant_socket(socket);
    return record_grant(peer, RuleKey::kSockets, socket);
  });
}

// Before its first prompt an agent looks for updates, news and plugins, and does without them.
std::optional<Refusal> Networking::excused(std::optional<Refusal> refusal, Caller& caller) {
  if (refusal && refusal->rule == RuleKey::kNetworkOnly && expects_errands_ && events_.turn() == 0 &&
      gate_.event_for(caller, Act::kConnect).command == 0) {
    refusal->probe = Probe::kOptional;
  }
  return refusal;
}

std::optional<Refusal> Networking::review(Connect& connect) {
  return excused(guard_.review(connect), connect.caller);
}

void Networking::observe(const Event& event) {
  const bool passed = event.verdict == Outcome::kAllowed || event.verdict == Outcome::kDelayed;
  if (passed && event.action == Act::kConnect) guard_.note_allowed(event.target);
}

// The reply's members are described where they are read, in shim/lookup.cc.
json Networking::resolve(const json& request, const Peer& peer) {
  // In sealed mode the broker made the connection, so only the request can say who is asking.
  ProcessCaller caller(peer.pid == getpid() ? request.at("pid").get<pid_t>() : peer.pid);
  if (!is_descendant(caller.pid, getpid()))
    throw Error("only a process of the run can ask it to look up a name");
  const Query query{request.at("name").get<std::string>(), request.value("family", AF_UNSPEC),
                    request.value("flags", 0)};
  if (query.name.empty()) return reply_for(look_up(query, caller));
  const auto name = canonical_name(query.name);
  if (!name)
    return guard_.restricts_hosts() ? json{{"failure", std::to_string(EAI_NONAME)}} : json{{"unchecked", ""}};

  if (const auto refusal = excused(guard_.review_lookup(*name), caller)) {
    Event event = gate_.event_for(caller, Act::kConnect);
    event.target = *name;
    const Ruling ruling = gate_.refuse(event, *refusal);
    if (ruling.error != 0) return {{"refusal", ruling.line}};
  }
  return reply_for(guard_.resolve(query, caller));
}

json Networking::record_grant(const Peer& peer, RuleKey rule, const std::string& target) {
  Event event{.pid = peer.pid,
              .program = "berm",
              .action = Act::kGrant,
              .target = target,
              .rule = rule,
              .message = "granted " + escaped(target)};
  events_.publish(event);
  return json::object();
}

}  // namespace berm
