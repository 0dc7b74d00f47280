#pragma once

#include <cstdint>
#include <string>

namespace berm {

inline constexpr const char* kDefaultMetricsAddress = "127.0.0.1:9090";

struct MetricsEndpoint {
  std::string host;  // as in a URL: an IPv6 address has its brackets
  uint16_t port;
};

// From HOST:PORT, HOST or PORT. Throws Error unless the host is a loopback one.
MetricsEndpoint metrics_endpoint(const std::string& address);

// Serves /metrics over HTTP until the process is ended, and says where on stderr. Port 0 takes any free
// port. Throws Error.
void serve_metrics(const MetricsEndpoint& endpoint);

}  // namespace berm
