#include "launcher/proxy/web.h"

#include <arpa/inet.h>

#include <nlohmann/json.hpp>

#include "launcher/proxy/exchange.h"
#include "policy/network/address.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

constexpr uint64_t kTimeForHead = 5 * kSecond;
constexpr uint64_t kTimeForServer = 60 * kSecond;
constexpr uint16_t kHttpPort = 80;
constexpr char kTlsHandshake = 0x16;

// Resolvers also read "0x7f.1" and "2130706433" as addresses.
Destination destination_in(std::string_view authority, std::optional<uint16_t> default_port) {
  authority.remove_prefix(authority.rfind('@') + 1);
  const auto parts = split_host_and_port(authority);
  const std::string host(parts ? parts->host : "");
  Destination destination{"", IpAddress::parse(host),
                          parts && parts->port ? parse_port(*parts->port) : default_port};
  if (!destination.address) destination.name = canonical_name(host).value_or("");
  if (in_addr v4{}; inet_aton(destination.name.c_str(), &v4) != 0)
    destination = {"", IpAddress::from_bytes(AF_INET, &v4), destination.port};
  if ((destination.name.empty() && !destination.address) || destination.port.value_or(0) == 0)
    throw Refused{400, "berm: bad proxy request: the host or port is malformed."};
  return destination;
}

// Leaves in the target only its path and query, and returns the host that it named.
std::string take_authority(Head& head) {
  constexpr std::string_view kScheme = "http://";
  // Some small clients ask a proxy to speak TLS for them, which this one does not.
  if (lower_case(head.target.substr(0, kScheme.size())) != kScheme)
    throw Refused{400, "berm: bad proxy request: send CONNECT, or a whole http:// URL."};
  const size_t end = std::min(head.target.find_first_of("/?#", kScheme.size()), head.target.size());
  std::string authority = head.target.substr(kScheme.size(), end - kScheme.size());
  head.target = head.target.substr(end, head.target.find('#') - end);
  if (!head.target.starts_with('/')) head.target.insert(0, "/");
  return authority;
}

// After anything but a yes, the user's proxy would read the client's bytes as further requests.
void connect_through(Stream& upstream, const std::string& host, const std::string& authorization) {
  Head request{.method = "CONNECT", .target = host, .fields = {{"Host", host}}};
  if (!authorization.empty()) request.set("Proxy-Authorization", authorization);
  upstream.send(request.text());
  MessageReader reply(MessageReader::Kind::kReplyWithoutBody);
  const uint64_t deadline = monotonic_ns() + kTimeForServer;
  while (!reply.has_head() && reply.problem().empty() && await({{upstream, true}}, deadline))
    reply.feed(upstream.input, upstream.has_ended());
  if (reply.has_head() && reply.head().status / 100 == 2) return;
  throw Refused{
      502, "berm: the user's proxy " +
               (reply.has_head() ? "answered " + std::to_string(reply.head().status) : "gave no answer") +
               " for " + host + "."};
}

// Whether some server might read these first bytes as HTTP. Nothing if it is too early to say.
std::optional<bool> looks_like_http(std::string_view bytes) {
  constexpr size_t kLongestWord = 64;
  constexpr const char* kSpace = " \t\r\n\v\f";
  constexpr const char* kOfAMethod =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  const auto skip = [&bytes](const char* these) {
    const size_t count = std::min(bytes.find_first_not_of(these), bytes.size());
    bytes.remove_prefix(count);
    return count;
  };
  if (bytes.size() >= Stream::kPlenty) return true;
  skip(kSpace);
  const size_t word = skip(kOfAMethod);
  if (bytes.empty()) return word > kLongestWord ? std::optional(true) : std::nullopt;
  if (word == 0 || skip(" \t\v\f") == 0) return false;
  if (bytes.starts_with('/') || bytes.starts_with('*')) return true;
  const size_t line = bytes.find('\n');
  if (lower_case(std::string(bytes.substr(0, line))).find("http") != std::string::npos) return true;
  return line == std::string_view::npos ? std::nullopt : std::optional(false);
}

// Waits for either side to speak. Whatever is not HTTP is passed on as it is.
void serve_plain_text(const Exchange::Route& route) {
  std::optional<bool> is_http;
  while (!(is_http = looks_like_http(route.client.input)) && route.server.input.empty() &&
         !route.client.has_ended() && !route.server.has_ended()) {
    await({{route.client, true}, {route.server, true}});
  }
  if (is_http != true) {
    route.supervisor->hang_up();
    return tunnel(route.client, route.server);
  }
  try {
    for (;;) {
      MessageReader request(MessageReader::Kind::kRequest);
      if (!read_request_head(route.client, request, &route.server, kForever)) return route.client.linger();
      if (!Exchange(route, request).run()) return;
    }
  } catch (const Refused& refused) {
    refuse(route.client, refused);
  }
}

void serve_tls(Stream& client, Stream& server, std::string host, SupervisorLine& supervisor,
               Authority& authority) {
  std::optional<std::string> asked;
  const uint64_t deadline = monotonic_ns() + kTimeForServer;
  while (!(asked = name_in_hello(client.input))) {
    if (client.input.size() >= Stream::kPlenty || !await({{client, true}}, deadline)) return;
  }
  const std::string name = canonical_name(*asked).value_or("");
  if (!supervisor.ask(ProxyQuestion::kOpens, {{"name", name}}).at("opens")) {
    supervisor.hang_up();
    return tunnel(client, server);
  }
  if (!name.empty()) host = name;
  // The handshakes overlap. Nothing that the client sends is read until the server's has ended.
  server.begin_tls(authority.call(host));
  client.begin_tls(authority.pose_as(host));
  const bool proved = server.finish_tls(deadline);
  // With time of its own, since a silent server takes all that there was.
  if (!client.finish_tls(monotonic_ns() + kTimeForServer)) return client.flush();
  if (proved) return serve_plain_text({client, server, &supervisor, host});
  await({{client, client.input.empty()}}, monotonic_ns() + kTimeForHead);
  const std::string failure = handshake_failure(server.tls(), server.tls_error());
  refuse(client, {502, "berm: cannot reach " + host + ": " + failure + "."});
}

}  // namespace

Destination readdress(Head& request) {
  if (request.method == "CONNECT") return destination_in(request.target, std::nullopt);
  Destination destination = destination_in(take_authority(request), kHttpPort);
  // Host is replaced, so that a server with several sites serves the one that was judged.
  std::string host = destination.text();
  if (destination.port == kHttpPort) host.resize(host.rfind(':'));
  for (const char* name :
       {"Host", "Connection", "Keep-Alive", "Upgrade", "Proxy-Connection", "Proxy-Authorization"})
    request.erase(name);
  request.fields.insert(request.fields.begin(), {{"Host", host}, {"Connection", "close"}});
  return destination;
}

void serve_watched(Stream& client, Stream& server, const std::string& host, SupervisorLine& supervisor,
                   Authority& authority) {
  while (client.input.empty() && server.input.empty() && !client.has_ended() && !server.has_ended())
    await({{client, true}, {server, true}});
  if (client.input.starts_with(kTlsHandshake)) return serve_tls(client, server, host, supervisor, authority);
  serve_plain_text({client, server, &supervisor, ""});
}

void serve_proxy_client(Stream& client, SupervisorLine& supervisor, Authority* authority) {
  MessageReader request(MessageReader::Kind::kRequest);
  Head& head = request.head();
  std::optional<Stream> server;
  Destination destination;
  nlohmann::json dialed;
  try {
    if (!read_request_head(client, request, nullptr, monotonic_ns() + kTimeForHead)) return;
    const bool tunnels = head.method == "CONNECT";
    destination = readdress(head);
    std::vector<Fd> socket;
    dialed =
        supervisor.ask(ProxyQuestion::kDial, {{"host", destination.text()}, {"tunnel", tunnels}}, &socket);
    server.emplace(std::move(socket.at(0)));
    if (tunnels && dialed.at("upstream"))
      connect_through(*server, destination.text(), dialed.at("authorization"));
  } catch (const Refused& refused) {
    return refuse(client, refused);
  }
  const bool watched = authority != nullptr && dialed.at("watched");
  if (!watched) supervisor.hang_up();
  if (head.method == "CONNECT") {
    client.send("HTTP/1.1 200 Connection established\r\n\r\n");
    const std::string host = destination.address ? destination.address->text() : destination.name;
    return watched ? serve_watched(client, *server, host, supervisor, *authority) : tunnel(client, *server);
  }

  const std::string authorization = dialed.at("authorization");
  if (!authorization.empty()) head.set("Proxy-Authorization", authorization);
  const Exchange::Route route{client, *server, watched ? &supervisor : nullptr, ""};
  if (Exchange(route, request).run(dialed.at("upstream") ? "http://" + head.get("Host") : ""))
    client.linger();
}

}  // namespace berm
