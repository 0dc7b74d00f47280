#include "launcher/guards/databases/databases.h"

#include <netinet/in.h>

#include <algorithm>

#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/process.h"
#include "launcher/guards/databases/own_server.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A client that leaves while logging in may only be about to ask for a password, so that counts for one.
constexpr int kWalkoutsToGiveUp = 2;

std::vector<std::string> environment_of(pid_t pid) {
  return split(read_file(proc_path(pid, "environ")).value_or(""), '\0');
}

// Programs load these for themselves, so they never show among a process's variables.
void add_dotenv_lines(const std::string& directory, std::vector<std::string>& lines) {
  constexpr size_t kLargest = 1 << 20;
  for (const char* name : {".env", ".env.local", ".env.development", ".env.production", "prisma/.env"}) {
    const auto text = read_plain_file(join_path(directory, name), kLargest);
    for (std::string& line : split(text.value_or(""), '\n')) lines.push_back(std::move(line));
  }
}

bool is_known_to_check_tls(pid_t pid) {
  const auto is_about_postgres = [](const std::string& variable) {
    return variable.starts_with("PG") && asks_for_checked_tls(variable);
  };
  return std::ranges::any_of(process_arguments(pid), asks_for_checked_tls) ||
         std::ranges::any_of(environment_of(pid), is_about_postgres);
}

}  // namespace

Databases::Databases(Gate& gate, EventBus& events, NetworkGuard& network, Proxying& proxy,
                     uint64_t started_ns)
    : gate_(gate), network_(network), proxy_(proxy), rules_(gate, events), started_ns_(started_ns) {
  for (const Rule& rule : gate.rules().policy.databases.servers) {
    std::string problem;
    if (rule.text == kServersInEnvironment) {
      reads_environment_ = true;
    } else {
      servers_.push_back(DatabaseServer::parse(rule.text, problem));
    }
  }
}

std::optional<DatabaseServer> Databases::server_for(const Connect& connect,
                                                    const std::optional<Endpoint>& endpoint) {
  std::vector<std::string> names =
      endpoint ? network_.names_of(endpoint->address) : std::vector<std::string>();
  std::erase(names, "");
  const auto covers = [&](const DatabaseServer& server) {
    return endpoint ? server.covers(names, *endpoint) : server.covers_socket(connect.target);
  };
  std::vector<DatabaseServer> servers = servers_;
  // Nearly all connections are to the web, and are spared this.
  if (reads_environment_ && (!endpoint || (endpoint->port != 80 && endpoint->port != 443))) {
    std::vector<std::string> variables = environment_of(connect.caller.pid);
    for (std::string& variable : own_environment()) variables.push_back(std::move(variable));
    add_dotenv_lines(gate_.rules().policy.workspace, variables);
    add_dotenv_lines(proc_path(connect.caller.pid, "cwd"), variables);
    for (DatabaseServer& server : servers_named_in(variables)) servers.push_back(std::move(server));
  }
  std::erase_if(servers, std::not_fn(covers));
  if (servers.empty()) return std::nullopt;
  servers[0].checks_tls = std::ranges::any_of(servers, &DatabaseServer::checks_tls);
  return servers[0];
}

bool Databases::is_runs_own(const Connect& connect, const std::optional<Endpoint>& endpoint,
                            DatabaseKind kind) {
  if (endpoint && !endpoint->address.is_loopback()) return false;
  const Fd file(endpoint ? -1 : open(connect.target.c_str(), O_PATH | O_CLOEXEC));
  const Receivers receivers = endpoint ? receivers_at(*endpoint, IPPROTO_TCP) : receivers_at_file(file.get());
  return receivers && !receivers->empty() && std::ranges::all_of(*receivers, [&](const SocketId& socket) {
           const std::optional<pid_t> holder = network_.holders().holder_of(socket);
           return holder && serves_new_data(kind, *holder, started_ns_);
         });
}

std::optional<Refusal> Databases::review(Connect& connect) {
  if (connect.socket_type != SOCK_STREAM || connect.diverted) return std::nullopt;
  auto endpoint = Endpoint::from_socket_address(reinterpret_cast<const sockaddr*>(&connect.address),
                                                connect.address_length);
  if (endpoint) endpoint->address = endpoint->address.reached();
  if (!endpoint && !connect.target.starts_with('/')) return std::nullopt;
  const std::optional<DatabaseServer> server = server_for(connect, endpoint);
  if (!server || rules_.is_free(connect.target) || is_runs_own(connect, endpoint, server->kind))
    return std::nullopt;
  if (!connect.host.empty()) {
    return Refusal{.rule = RuleKey::kDatabaseServers,
                   .reason = "it is a guarded database, which berm cannot read through an HTTP proxy.",
                   .advice = "Connect to it directly.",
                   .mend = Allowance{Allowance::Kind::kDatabase, connect.target}};
  }
  const Connection connection{connect.target,
                              connect.target + '\0' + gate_.event_for(connect.caller, Act::kConnect).program,
                              Onward(connect)};
  bool checks_tls = server->checks_tls || is_known_to_check_tls(connect.caller.pid);
  {
    const std::lock_guard lock(mutex_);
    checks_tls = checks_tls || walkouts_[connection.client] >= kWalkoutsToGiveUp;
  }
  return proxy_.lead(
      connect, connection.onward, RuleKey::kDatabaseServers,
      {{"order", ProxyOrder::kDatabase}, {"kind", server->kind}, {"checks_tls", checks_tls}},
      [this, connection](const Link& link, Caller& caller) { converse(connection, link, caller); });
}

void Databases::note_unopened(const Connection& connection, Caller& caller, bool surely) {
  {
    const std::lock_guard lock(mutex_);
    if ((walkouts_[connection.client] += surely ? kWalkoutsToGiveUp : 1) < kWalkoutsToGiveUp) return;
  }
  rules_.report_unopened(caller, connection.server);
}

void Databases::converse(const Connection& connection, const Link& link, Caller& caller) {
  while (const std::optional<nlohmann::json> question = link.receive()) {
    const auto its_case = [&] {
      return DataRules::Case{caller,
                             connection.server,
                             question->at("database"),
                             question->at("losses"),
                             question->at("count"),
                             question->at("other_rows")};
    };
    switch (question->at("question").get<DatabaseQuestion>()) {
      case DatabaseQuestion::kIsFree: {
        link.send({{"free", rules_.is_free(question->at("database"))}});
        const std::lock_guard lock(mutex_);
        if (walkouts_[connection.client] < kWalkoutsToGiveUp) walkouts_[connection.client] = 0;
        break;
      }
      case DatabaseQuestion::kWeigh:
        link.send({{"fits", rules_.fits(its_case(), question->at("charges"))}});
        break;
      case DatabaseQuestion::kHold: {
        const std::string refusal = rules_.hold(its_case());
        link.send(refusal.empty() ? nlohmann::json::object()
                                  : nlohmann::json{{"status", 403}, {"reason", refusal}});
        break;
      }
      case DatabaseQuestion::kDial: {
        const Fd socket = connection.onward.begin_connecting();
        link.send(nlohmann::json::object(), socket ? std::vector{socket.get()} : std::vector<int>());
        break;
      }
      case DatabaseQuestion::kUnopened:
        note_unopened(connection, caller, question->at("surely"));
        break;
    }
  }
}

}  // namespace berm
