#pragma once

#include <string>

namespace berm {

inline constexpr const char* kDefaultMetricsAddress = "127.0.0.1:9090";

// Serves /metrics over HTTP until the process is ended. `address` is HOST:PORT, HOST or PORT, and the host
// must be a loopback one; port 0 takes any free port. Says where it listens on stderr. Throws Error.
void serve_metrics(const std::string& address);

}  // namespace berm
