#include <sys/socket.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/guards/network/proxy/request.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

using nlohmann::json;

// The input is what a client sends. It arrives in pieces, whose size varies with its length.
bool parse_proxy_request(std::string_view input) {
  ProxyRequest request;
  std::string body;
  const size_t piece = input.size() % 2 == 0 ? input.size() : 1 + input.size() % 7;
  for (size_t at = 0; at < input.size(); at += piece) request.feed(input.substr(at, piece), body);
  require(request.has_head() || body.empty(), "nothing is passed on before the head is judged");
  if (!request.has_head() || !request.problem().empty()) return false;
  require(request.destination().port != 0, "a destination has a port");
  if (request.is_tunnel()) return true;

  const std::string head = request.head(true, "");
  require(head.find("\r\n\r\n") == head.size() - 4, "the head ends once");
  require(std::count(head.begin(), head.end(), '\r') == std::count(head.begin(), head.end(), '\n'),
          "no line of the head ends in a bare CR or LF");
  ProxyRequest next_hop;
  std::string next_body;
  next_hop.feed(head + body, next_body);
  require(next_hop.has_head() && next_hop.destination().text() == request.destination().text(),
          "the next hop reads the host that was judged");
  require(next_body == body, "the next hop takes all that follows the head for its body");
  return true;
}

// The test's own process holds it, so each connection counts as made from inside a run.
struct Supervisor {
  Supervisor() {
    server.add("status", ControlServer::Access::kAnywhere, [](const json& request, const Peer&) {
      return json{{"after", request.value("after", uint64_t{0})}, {"request", request}};
    });
    server.add("stop", ControlServer::Access::kOutsideOnly, [](const json&, const Peer&) {
      return json{{"stopped", true}};
    });
    server.start(directory.path());
  }

  TempDirectory directory;
  ControlServer server;
};

bool send_control_request(std::string_view input) {
  static const Supervisor supervisor;
  if (input.empty()) return false;
  const Fd connection = connect_to(supervisor.directory.path(), kControlSocket);
  require(static_cast<bool>(connection), "the supervisor still listens");
  send(connection.get(), input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(connection.get(), SHUT_WR);
  std::string line;
  char buffer[4096];
  while (!line.ends_with('\n')) {
    const ssize_t count = recv(connection.get(), buffer, sizeof buffer, 0);
    if (count < 0 && errno == EINTR) continue;
    require(count > 0, "every request is answered");
    line.append(buffer, count);
  }
  // libFuzzer looks for leaks between inputs, so the connection's thread must have finished. The end may come
  // as a reset, if a second line was left unread.
  while (recv(connection.get(), buffer, sizeof buffer, 0) < 0 && errno == EINTR) {
  }
  const json reply = json::parse(line, nullptr, false);
  require(reply.is_object() && line.find('\n') == line.size() - 1, "a reply is one line of JSON");
  require(!reply.contains("stopped"), "an order from inside a run is not obeyed");
  return !reply.contains("error") ||
         reply["error"].get<std::string>().find("only outside") != std::string::npos;
}

}  // namespace

Target proxy_target() {
  return {
      "proxy",
      parse_proxy_request,
      {"CONNECT example.com:443 HTTP/1.1\r\nHost: example.com\r\n\r\nhello",
       "GET http://user@[::1]:8080/a?b#c HTTP/1.0\r\nProxy-Connection: close\r\nEmpty:\r\nA: b\r\n\r\n",
       "POST http://0x7f.1/ HTTP/1.1\r\nContent-Length: 3\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\nabcGET",
       "PUT http://Example.com./ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\nT: "
       "u\r\n\r\n"}};
}

Target control_target() {
  return {"control",
          send_control_request,
          {R"({"op": "status", "after": 12, "more": [[{"a": null}], -1.5e3, "\u00e9\ud83d\ude00"]})",
           "{\"op\": \"stop\"}\n{\"op\": \"status\"}\n"}};
}

}  // namespace berm::fuzz
