#include <sys/socket.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/proxy/decoder.h"
#include "launcher/proxy/model_api.h"
#include "launcher/proxy/swaps.h"
#include "launcher/proxy/web.h"
#include "policy/network/request_rules.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

using nlohmann::json;

// The input arrives in pieces, whose size varies with its length.
template <typename Take>
void in_pieces(std::string_view input, Take take) {
  const size_t piece = input.size() % 2 == 0 ? input.size() : 1 + input.size() % 7;
  for (size_t at = 0; at < input.size(); at += piece) take(input.substr(at, piece));
}

std::string body_of(std::string_view input, MessageReader& message) {
  std::string pending;
  std::string body;
  in_pieces(input, [&](std::string_view piece) { body += message.feed(pending.append(piece), false); });
  return body + message.feed(pending, false);
}

// The input is what a client sends.
bool parse_proxy_request(std::string_view input) {
  MessageReader request(MessageReader::Kind::kRequest);
  const std::string body = body_of(input, request);
  if (!request.is_done()) return false;
  Head& head = request.head();
  Destination destination;
  try {
    destination = readdress(head);
  } catch (const Refused&) {
    return false;
  }
  require(destination.port != 0, "a destination has a port");
  if (head.method == "CONNECT") return true;
  require(normalised_path(head.target).find("/../") == std::string::npos, "a judged path does not go up");

  if (request.is_chunked() || request.length()) head.frame(request.length());
  head.target.insert(0, "http://" + head.get("Host"));
  const std::string text = head.text();
  require(text.find("\r\n\r\n") == text.size() - 4, "the head ends once");
  require(std::count(text.begin(), text.end(), '\r') == std::count(text.begin(), text.end(), '\n'),
          "no line of the head ends in a bare CR or LF");
  MessageReader next_hop(MessageReader::Kind::kRequest);
  const std::string framed = request.is_chunked() ? chunk_of(body).append(kLastChunk) : body;
  require(body_of(text + framed, next_hop) == body && next_hop.is_done(), "the next hop reads the same body");
  require(readdress(next_hop.head()).text() == destination.text(),
          "the next hop reads the host that was judged");
  return true;
}

// The input is the body of a model's reply, and then that of a request.
bool read_model_traffic(std::string_view input) {
  bool reported = false;
  for (const Api api : {Api::kAnthropic, Api::kOpenAi, Api::kGemini}) {
    UsageReader reader(api, 1);
    in_pieces(input, [&](std::string_view piece) { reader.feed(piece); });
    const Usage usage = reader.finish(true);
    require(usage.total() > 0, "no reply is free");
    reported = reported || !usage.estimated;
  }
  std::string body(input);
  read_model_request("/v1/chat/completions", body);
  require(json::accept(body) == json::accept(input), "asking for usage leaves a request valid");

  Swaps swaps(std::vector{Secret{"model", "usage"}});
  std::string concealed;
  in_pieces(input, [&](std::string_view piece) { concealed += swaps.conceal(piece, false); });
  concealed += swaps.conceal("", true);
  require(concealed == replaced(std::string(input), "usage", "model"),
          "no token comes back, however it is cut");
  for (const char* coding : {"gzip", "br", "zstd"}) {
    size_t size = 0;
    Decoder::make(coding)->feed(input,
                                [&size](std::string_view bytes) { return (size += bytes.size()) < 1 << 20; });
  }
  return reported;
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

Target model_target() {
  return {
      "model",
      read_model_traffic,
      {R"({"model": "m", "stream": true, "max_tokens": 5, "usage": {"prompt_tokens": 9, "completion_tokens": 2,
               "prompt_tokens_details": {"cached_tokens": 4}}})",
       "event: a\ndata: {\"message\": {\"usage\": {\"input_tokens\": 3, \"cache_creation_input_tokens\": "
       "2}}}\n\n"
       "data: {\"usage\": {\"output_tokens\": 7}}\n\n",
       R"([{"response": {"usageMetadata": {"promptTokenCount": 5, "thoughtsTokenCount": 1}}}])"}};
}

Target control_target() {
  return {"control",
          send_control_request,
          {R"({"op": "status", "after": 12, "more": [[{"a": null}], -1.5e3, "\u00e9\ud83d\ude00"]})",
           "{\"op\": \"stop\"}\n{\"op\": \"status\"}\n"}};
}

}  // namespace berm::fuzz
