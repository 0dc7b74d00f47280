#include "launcher/cli/metrics/server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <memory>
#include <utility>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/metrics/metrics.h"
#include "launcher/cli/parser/number.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "[::1]" || (evutil_inet_pton(AF_INET, host.c_str(), &address) == 1 &&
                             ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

void answer(evhttp_request* request, void* context) {
  auto& metrics = *static_cast<Metrics*>(context);
  std::string body;
  int code = HTTP_OK;
  try {
    metrics.collect();
    body = metrics.exposition();
  } catch (const Error& error) {
    code = HTTP_INTERNAL;
    body = std::string(error.what()) + "\n";
  }
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, code, nullptr, nullptr);
}

}  // namespace

MetricsEndpoint metrics_endpoint(const std::string& address) {
  const std::string fallback = kDefaultMetricsAddress;
  std::string host = address;
  std::string port = fallback.substr(fallback.find(':') + 1);
  if (address.find_first_not_of("0123456789") == std::string::npos) {
    port = std::exchange(host, "");
  } else if (const size_t colon = address.rfind(':'); colon != std::string::npos && !address.ends_with(']')) {
    host = address.substr(0, colon);
    port = address.substr(colon + 1);
  }
  if (host.empty() || host == "localhost") host = fallback.substr(0, fallback.find(':'));
  if (!is_loopback(host)) {
    throw Error("metrics are served only on loopback, such as " + fallback + " or [::1]:9090, not on " +
                escaped(address));
  }
  const uint64_t number = whole_number("the port of --listen", port);
  if (number > UINT16_MAX) throw Error("there is no port " + port);
  return {host, static_cast<uint16_t>(number)};
}

void serve_metrics(const MetricsEndpoint& endpoint) {
  signal(SIGPIPE, SIG_IGN);
  const std::unique_ptr<event_base, void (*)(event_base*)> loop(event_base_new(), event_base_free);
  const std::unique_ptr<evhttp, void (*)(evhttp*)> http(loop ? evhttp_new(loop.get()) : nullptr, evhttp_free);
  if (!http) throw_errno("cannot start the metrics server");

  Metrics metrics;
  evhttp_set_allowed_methods(http.get(), EVHTTP_REQ_GET);
  evhttp_set_max_headers_size(http.get(), 16 * 1024);
  evhttp_set_max_body_size(http.get(), 0);
  evhttp_set_timeout(http.get(), 30);
  evhttp_set_cb(http.get(), "/metrics", answer, &metrics);

  const char* host = endpoint.host == "[::1]" ? "::1" : endpoint.host.c_str();
  evhttp_bound_socket* bound = evhttp_bind_socket_with_handle(http.get(), host, endpoint.port);
  sockaddr_in6 local{};  // the port lies at the same place in both families
  socklen_t size = sizeof local;
  if (bound == nullptr ||
      getsockname(evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&local), &size) != 0)
    throw_errno("cannot listen on " + endpoint.host + ":" + std::to_string(endpoint.port));
  log_note("serving http://" + endpoint.host + ":" + std::to_string(ntohs(local.sin6_port)) + "/metrics");
  event_base_dispatch(loop.get());
}

}  // namespace berm
