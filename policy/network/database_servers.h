#pragma once

// The entries of databases.servers, and the servers that a program's variables point to.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/network/host_pattern.h"

namespace berm {

enum class DatabaseKind : uint8_t { kPostgres, kMysql, kRedis };

// The entry that stands for wherever DATABASE_URL and the like point.
inline constexpr std::string_view kServersInEnvironment = "environment";

struct DatabaseServer {
  // "postgres://localhost:5599", "mysql://*" or "redis:///run/cache.sock". Sets `problem` to a phrase that
  // says what is wrong, or clears it.
  static DatabaseServer parse(std::string_view text, std::string& problem);

  // `names` led to the address. With none, it may be any host's.
  bool covers(const std::vector<std::string>& names, const Endpoint& endpoint) const;
  // A real path. A rule about a port of this machine is about the usual socket of that port too.
  bool covers_socket(std::string_view path) const;

  DatabaseKind kind = DatabaseKind::kPostgres;
  HostPattern host;
  std::string socket;       // in place of `host`
  bool checks_tls = false;  // where it was named says that its certificate is checked
};

std::string database_server_problem(std::string_view text);

// `variables` are NAME=VALUE, or the lines of a .env file. The servers go by their ports alone.
std::vector<DatabaseServer> servers_named_in(const std::vector<std::string>& variables);

// Whether this argument or variable has a client check its server's certificate, or show one of its own.
bool asks_for_checked_tls(std::string_view text);

// By the names that servers give their unix sockets.
std::optional<DatabaseKind> kind_by_socket_name(std::string_view path);

}  // namespace berm
