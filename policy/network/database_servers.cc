#include "policy/network/database_servers.h"

#include <algorithm>
#include <map>

#include "policy/support/encodings.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Also "postgresql+asyncpg", "mysql2" and "rediss".
std::optional<DatabaseKind> kind_of_scheme(std::string_view scheme) {
  if (scheme.starts_with("jdbc:")) scheme.remove_prefix(5);
  if (scheme.starts_with("postg") || scheme == "pgsql") return DatabaseKind::kPostgres;
  if (scheme.starts_with("mysql") || scheme.starts_with("mariadb")) return DatabaseKind::kMysql;
  if (scheme.starts_with("redis") || scheme.starts_with("valkey")) return DatabaseKind::kRedis;
  return std::nullopt;
}

uint16_t usual_port(DatabaseKind kind) {
  return kind == DatabaseKind::kPostgres ? 5432 : kind == DatabaseKind::kMysql ? 3306 : 6379;
}

DatabaseServer on_port(DatabaseKind kind, std::string_view port, bool checks_tls) {
  const uint16_t number = parse_port(port).value_or(usual_port(kind));
  return {.kind = kind, .host = {.first_port = number, .last_port = number}, .checks_tls = checks_tls};
}

void add_url(std::string_view url, std::vector<DatabaseServer>& servers) {
  const size_t slashes = url.find("://");
  const auto kind = slashes == std::string_view::npos ? std::nullopt : kind_of_scheme(url.substr(0, slashes));
  if (!kind) return;
  const bool checks = asks_for_checked_tls(url);
  const size_t question = std::min(url.rfind('?'), url.size());
  std::string_view hosts = url.substr(slashes + 3, std::max(question, slashes + 3) - slashes - 3);
  hosts.remove_prefix(hosts.rfind('@') + 1);
  for (const std::string& host : split(hosts.substr(0, hosts.find('/')), ',')) {
    const auto parts = split_host_and_port(host);
    servers.push_back(on_port(*kind, parts ? parts->port.value_or("") : "", checks));
  }
  for (const std::string& option : split(url.substr(std::min(question + 1, url.size())), '&')) {
    const std::string name = option.substr(0, option.find('='));
    const std::string value = percent_decoded(option.substr(std::min(name.size() + 1, option.size())));
    if (name == "port") servers.push_back(on_port(*kind, value, checks));
    if (name.find("socket") != std::string::npos && value.starts_with('/'))
      servers.push_back({.kind = *kind, .socket = real_path(value)});
  }
}

std::string_view trimmed_of(std::string_view text, const char* these) {
  text.remove_prefix(std::min(text.find_first_not_of(these), text.size()));
  return text.substr(0, text.find_last_not_of(these) + 1);
}

}  // namespace

DatabaseServer DatabaseServer::parse(std::string_view text, std::string& problem) {
  problem.clear();
  const size_t slashes = text.find("://");
  const auto kind =
      slashes == std::string_view::npos ? std::nullopt : kind_of_scheme(text.substr(0, slashes));
  if (!kind) {
    problem = "start with postgres://, mysql:// or redis://, or give the word " +
              std::string(kServersInEnvironment);
    return {};
  }
  const std::string_view rest = text.substr(slashes + 3);
  if (rest.starts_with('/')) return {.kind = *kind, .socket = real_path(rest)};
  if (rest.find_first_of("@?") != std::string_view::npos) {
    problem = "give only a host and a port, with no user, password or options";
    return {};
  }
  DatabaseServer server{.kind = *kind, .host = HostPattern::parse(rest, problem)};
  if (!problem.empty() && rest.find('/') != std::string_view::npos)
    problem = "give only a host and a port, with no database";
  if (server.host.covers_every_port()) server.host.first_port = server.host.last_port = usual_port(*kind);
  return server;
}

bool DatabaseServer::covers(const std::vector<std::string>& names, const Endpoint& endpoint) const {
  if (!socket.empty() || !host.covers_port(endpoint.port)) return false;
  if (names.empty())
    return host.kind == HostPattern::Kind::kName || host.covers({"", endpoint.address, endpoint.port});
  return std::ranges::any_of(names, [&](const std::string& name) {
    return host.covers({name, endpoint.address, endpoint.port});
  });
}

bool DatabaseServer::covers_socket(std::string_view path) const {
  if (!socket.empty()) return path == socket;
  if (kind_by_socket_name(path) != kind) return false;
  const std::optional<uint16_t> port =
      kind == DatabaseKind::kPostgres ? parse_port(path.substr(path.rfind('.') + 1)) : usual_port(kind);
  return port && host.covers({"localhost", IpAddress::parse("127.0.0.1"), port});
}

std::optional<DatabaseKind> kind_by_socket_name(std::string_view path) {
  const std::string_view name = name_of(path);
  if (name.starts_with(".s.PGSQL.")) return DatabaseKind::kPostgres;
  if (name == "mysqld.sock" || name == "mysql.sock") return DatabaseKind::kMysql;
  if (name == "redis.sock" || name == "redis-server.sock") return DatabaseKind::kRedis;
  return std::nullopt;
}

std::string database_server_problem(std::string_view text) {
  std::string problem;
  if (text != kServersInEnvironment) DatabaseServer::parse(text, problem);
  return problem;
}

std::vector<DatabaseServer> servers_named_in(const std::vector<std::string>& variables) {
  static const std::map<std::string_view, DatabaseKind> kPorts = {{"PGPORT", DatabaseKind::kPostgres},
                                                                  {"POSTGRES_PORT", DatabaseKind::kPostgres},
                                                                  {"MYSQL_PORT", DatabaseKind::kMysql},
                                                                  {"MYSQL_TCP_PORT", DatabaseKind::kMysql},
                                                                  {"REDIS_PORT", DatabaseKind::kRedis}};
  std::vector<DatabaseServer> servers;
  std::optional<DatabaseKind> driver;
  std::string_view driver_port;
  for (const std::string_view variable : variables) {
    const size_t equals = variable.find('=');
    if (equals == std::string_view::npos) continue;
    std::string_view name = trimmed_of(variable.substr(0, equals), " \t");
    if (name.starts_with("export ")) name.remove_prefix(7);
    const std::string_view rest = variable.substr(equals + 1);
    const std::string_view value = trimmed_of(rest.substr(0, rest.find(" #")), " \t\r\"'");
    if (name.starts_with('#')) continue;
    add_url(value, servers);
    if (const auto known = kPorts.find(name); known != kPorts.end())
      servers.push_back(on_port(known->second, value, false));
    if (name == "MYSQL_UNIX_PORT" && value.starts_with('/'))
      servers.push_back({.kind = DatabaseKind::kMysql, .socket = real_path(value)});
    if (name == "DB_CONNECTION") driver = kind_of_scheme(value);
    if (name == "DB_PORT") driver_port = value;
  }
  if (driver) servers.push_back(on_port(*driver, driver_port, false));
  return servers;
}

bool asks_for_checked_tls(std::string_view text) {
  constexpr std::string_view kSigns[] = {
      "sslmode=verify",         "sslrootcert",  "sslcert",  "channel_binding=require",
      "channelbinding=require", "--ssl-verify", "--ssl-ca", "--ssl-cert",
      "ssl-mode=verify",        "--cacert",     "--cert"};
  const std::string lower = lower_case(std::string(text));
  return std::ranges::any_of(kSigns,
                             [&](std::string_view sign) { return lower.find(sign) != std::string::npos; });
}

}  // namespace berm
