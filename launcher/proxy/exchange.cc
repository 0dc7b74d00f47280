#include "launcher/proxy/exchange.h"

#include <algorithm>
#include <utility>

#include "launcher/base/control/proxy_json.h"
#include "launcher/proxy/decoder.h"
#include "policy/network/request_rules.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr int kSwitchingProtocols = 101;

[[noreturn]] void bad_request(const std::string& problem) {
  throw Refused{400, "berm: bad proxy request: " + problem + "."};
}

std::string media_type(const Head& head) {
  const std::string value = lower_case(head.get("Content-Type"));
  return value.substr(0, value.find_first_of("; "));
}

// Anything but a page, what a page is made of, and an API's answer.
bool is_download(const Head& reply) {
  if (reply.status / 100 != 2) return false;
  const std::string type = media_type(reply);
  const bool is_shown = type == "text/html" || type == "text/css" || type == "text/event-stream" ||
                        type.ends_with("javascript") || type.ends_with("json") || type.ends_with("xml") ||
                        type.starts_with("image/") || type.starts_with("font/");
  return !is_shown || lower_case(reply.get("Content-Disposition")).starts_with("attachment");
}

// Many frameworks let a POST stand for another method.
std::vector<std::string> methods_of(const Head& request) {
  std::vector<std::string> methods{request.method};
  for (const char* name : {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"}) {
    for (const std::string& method : split(request.get(name), ',')) {
      const size_t start = method.find_first_not_of(' ');
      if (start != std::string::npos) methods.push_back(method.substr(start));
    }
  }
  if (const size_t query = request.target.find('?'); query != std::string::npos) {
    for (const std::string& part : split(request.target.substr(query + 1), '&')) {
      if (part.starts_with("_method=")) methods.push_back(part.substr(part.find('=') + 1));
    }
  }
  return methods;
}

}  // namespace

bool read_request_head(Stream& client, MessageReader& request, Stream* server, uint64_t deadline) {
  for (bool begun = false;;) {
    if (!begun) client.input.erase(0, client.input.find_first_not_of("\r\n"));
    begun = begun || !client.input.empty();
    // A server that speaks out of turn is saying that it has waited long enough.
    const bool server_is_done = server != nullptr && (server->has_ended() || !server->input.empty());
    if (!begun && (client.has_ended() || server_is_done)) return false;
    request.feed(client.input, client.has_ended());
    if (!request.problem().empty()) bad_request(request.problem());
    if (request.has_head()) return true;
    const bool in_time = server == nullptr
                             ? await({{client, true}}, deadline)
                             : await({{client, true}, {*server, server->input.empty()}}, deadline);
    if (!in_time) throw Refused{408, "berm: the request did not arrive in time."};
  }
}

// The reason is the status line's too, since that is all that some clients report.
void refuse(Stream& client, const Refused& refused, std::optional<Api> api) {
  const bool is_ceiling = api && refused.status == 403;
  const int status = is_ceiling ? final_status(*api) : refused.status;
  const std::string body = api ? error_document(*api, status, refused.reason) : refused.reason + "\n";
  Head head{.status = status, .reason = refused.reason};
  head.set("Content-Type", api ? "application/json" : "text/plain; charset=utf-8");
  head.set("Connection", "close");
  if (is_ceiling) head.set("X-Should-Retry", "false");
  head.frame(body.size());
  client.send(head.text() + body);
  client.linger();
}

bool Exchange::run(const std::string& prefix) {
  bool reusable = false;
  std::optional<MessageReader> reply;
  try {
    get_terms();
    send_request(prefix);
    reusable = read_reply_head(reply) && relay_reply(*reply);
  } catch (const Refused& refused) {
    report(false);
    if (!answering_) refuse(route_.client, refused, api_);
    return false;
  }
  const bool is_whole = reply && reply->is_done();
  report(is_whole);
  if (status_ == kSwitchingProtocols) {
    tunnel(route_.client, route_.server);
  } else if (!reusable && is_whole) {
    route_.client.linger();
  } else if (!reusable) {
    route_.client.flush();
  }
  return reusable;
}

void Exchange::get_terms() {
  const Head& head = request_.head();
  if (route_.supervisor == nullptr) return;
  if (!head.target.starts_with('/') && head.target != "*") bad_request("its target does not start with /");
  const std::string host = head.get("Host");
  const auto named = Destination::parse(host);
  if (!host.empty() && !named) bad_request("its Host is malformed");
  const std::string type = media_type(head);
  const HttpRequest asked{
      .methods = methods_of(head),
      .host = named ? Destination{named->name, named->address}.text() : "",
      .path = head.target.substr(0, head.target.find_first_of("?#")),
      .certified = route_.certified,
      .is_form = type == "application/x-www-form-urlencoded" || type == "multipart/form-data",
      .shown = head.text() +
               from_base64(split(head.get("Authorization"), ' ').back()).value_or("").substr(0, 16 * 1024)};
  path_ = normalised_path(asked.path);
  terms_ = route_.supervisor->ask(ProxyQuestion::kRequest, asked);
  admitted_ = true;
  swaps_ = Swaps(terms_.secrets);
  if (terms_.metered && lower_case(head.method) == "post") api_ = api_at(path_);
  // Neither tokens nor secrets could be followed into another protocol. Codex falls back on HTTP at a 426.
  if ((terms_.metered || swaps_.any()) &&
      lower_case(head.get("Upgrade")).find("websocket") != std::string::npos)
    throw Refused{426, "berm: a WebSocket to this host cannot be followed. Use plain HTTP requests."};
}

std::string Exchange::read_whole_body() {
  Head& head = request_.head();
  const Refused too_long{413, "berm: a request to a model may be 64 MiB."};
  if (request_.length() > kLongestDocument) throw Refused(too_long);
  const auto decoder = Decoder::make(head.get("Content-Encoding"));
  if (!decoder)
    throw Refused{415, "berm: the request's Content-Encoding is unknown, so it cannot be metered."};
  if (!head.get("Expect").empty()) route_.client.send("HTTP/1.1 100 Continue\r\n\r\n");
  std::string body;
  const auto keep = [&body](std::string_view bytes) { return body.append(bytes).size() <= kLongestDocument; };
  do {
    const bool sound = decoder->feed(request_.feed(route_.client.input, route_.client.has_ended()), keep);
    if (body.size() > kLongestDocument) throw Refused(too_long);
    if (!sound) bad_request("its body is damaged");
    if (!request_.problem().empty()) bad_request(request_.problem());
  } while (!request_.is_done() && await({{route_.client, true}}));
  head.erase("Content-Encoding");
  head.erase("Expect");
  return body;
}

// Reads as far as the end of the updates, and returns that much of the body as it is to be sent.
std::string Exchange::admit_push() {
  constexpr size_t kMostChanged = 400, kMostCreated = 100;
  Head& head = request_.head();
  if (!head.get("Content-Encoding").empty()) bad_request("a push that is compressed cannot be judged");
  if (!head.get("Expect").empty()) route_.client.send("HTTP/1.1 100 Continue\r\n\r\n");
  head.erase("Expect");
  std::string body;
  std::optional<std::vector<RefUpdate>> updates;
  do {
    body += request_.feed(route_.client.input, route_.client.has_ended());
    try {
      updates = read_push_commands(body);
    } catch (const Error& error) {
      bad_request(error.what());
    }
  } while (!updates && request_.problem().empty() && !request_.is_done() && await({{route_.client, true}}));
  if (!updates) bad_request("the push ends before its list of refs does");
  // They must fit into one message, and a new ref loses nothing.
  size_t created = 0;
  std::erase_if(*updates,
                [&](const RefUpdate& update) { return update.creates() && ++created > kMostCreated; });
  if (updates->size() > kMostChanged + std::min(created, kMostCreated))
    throw Refused{413, "berm: a push over HTTP may change 400 refs that exist. Push fewer at a time."};
  route_.supervisor->ask(ProxyQuestion::kPush, {{"updates", *updates}});
  return request_.is_chunked() ? chunk_of(body).append(request_.is_done() ? kLastChunk : "") : body;
}

void Exchange::send_request(const std::string& prefix) {
  Head& head = request_.head();
  // Nor may a client lead the server out of sight by another upgrade, or into a coding that berm lacks.
  if (terms_.metered || swaps_.any()) {
    for (const char* name : {"Upgrade", "Available-Dictionary"}) head.erase(name);
  }
  if (lower_case(head.get("Upgrade")).starts_with("h2")) head.erase("Upgrade");
  std::string body;
  if (api_) {
    body = read_whole_body();
    const ModelRequest asked = read_model_request(path_, body);
    route_.supervisor->ask(ProxyQuestion::kReserve, asked);
    usage_.emplace(*api_, asked.bytes);
    head.frame(body.size());
  } else if (request_.is_chunked() || request_.length()) {
    if (admitted_ && path_.ends_with("/git-receive-pack")) body = admit_push();
    head.frame(request_.length());
  }
  swaps_.reveal(head);
  head.target.insert(0, prefix);
  route_.server.send(head.text() + body);
}

// A server may answer before it has the whole request, so this goes on beside the reply.
void Exchange::forward_request_body() {
  if (request_.is_done()) return;
  const std::string bytes = request_.feed(route_.client.input, route_.client.has_ended());
  if (!request_.problem().empty()) bad_request(request_.problem());
  if (!request_.is_chunked()) return route_.server.send(bytes);
  route_.server.send(chunk_of(bytes).append(request_.is_done() ? kLastChunk : ""));
}

// False once the client is gone.
bool Exchange::wait() {
  Stream& client = route_.client;
  Stream& server = route_.server;
  forward_request_body();
  if (client.has_ended() && client.input.empty()) server.shut();
  return !client.is_broken() &&
         await({{client, !server.is_congested() && client.input.size() < Stream::kPlenty},
                {server, !client.is_congested()}});
}

// False if the server hung up without a word, or the client did.
bool Exchange::read_reply_head(std::optional<MessageReader>& reply) {
  Stream& server = route_.server;
  const auto kind =
      request_.head().method == "HEAD" ? MessageReader::Kind::kReplyWithoutBody : MessageReader::Kind::kReply;
  while (server.input.empty() && !server.has_ended() && wait()) {
  }
  // Clients try again when a kept connection closes like this, but not when they get a 502.
  if (server.input.empty()) return false;
  for (reply.emplace(kind);;) {
    reply->feed(server.input, server.has_ended());
    if (!reply->problem().empty())
      throw Refused{502, "berm: the server's reply cannot be read: " + reply->problem() + "."};
    if (!reply->has_head()) {
      if (!wait()) throw Refused{502, "berm: the server gave no reply."};
      continue;
    }
    Head& head = reply->head();
    swaps_.conceal(head);
    if (head.status >= 200 || head.status == kSwitchingProtocols) break;
    route_.client.send(head.text());
    route_.client.flush();
    reply.emplace(kind);
  }
  status_ = reply->head().status;
  if (status_ == kSwitchingProtocols && request_.head().get("Upgrade").empty())
    throw Refused{502, "berm: the server changed protocols unasked."};
  if (!terms_.downloads && !reply->is_done() && is_download(reply->head()))
    route_.supervisor->ask(ProxyQuestion::kDownload, nlohmann::json::object());
  return true;
}

bool Exchange::relay_reply(MessageReader& reply) {
  Stream& client = route_.client;
  Head& head = reply.head();
  const std::string coding = head.get("Content-Encoding");
  const auto decoder = swaps_.any() || usage_ ? Decoder::make(coding) : nullptr;
  const bool conceals = swaps_.any() && !reply.is_done();
  if (conceals && !decoder)
    throw Refused{502, "berm: the reply's Content-Encoding is unknown, so it might hold a token."};

  // To be searched for tokens a body is decoded, and its length is then not known.
  const bool decodes = conceals && !coding.empty();
  const bool has_length = reply.is_done() || (reply.length() && !decodes);
  const bool chunks =
      !has_length && (reply.is_chunked() || reply.length()) && !request_.head().is_old && !head.is_old;
  if (!reply.is_done()) head.frame(has_length ? reply.length() : std::nullopt);
  if (decodes) head.erase("Content-Encoding");
  if (!has_length && !chunks) {
    head.erase("Transfer-Encoding");
    head.set("Connection", "close");
  }
  std::string output = head.text();
  answering_ = true;

  const auto pass_on = [&](std::string_view bytes) { chunks ? output += chunk_of(bytes) : output += bytes; };
  const auto inspect = [&](std::string_view bytes) {
    if (usage_) usage_->feed(bytes);
    if (conceals) pass_on(swaps_.conceal(bytes, false));
    if (output.size() >= Stream::kPlenty) {  // a few bytes can decode into very many
      client.send(std::exchange(output, {}));
      client.flush();
    }
    return !client.is_broken();
  };
  do {
    const std::string bytes = reply.feed(route_.server.input, route_.server.has_ended());
    if (decoder && !decoder->feed(bytes, inspect) && conceals) return false;
    if (!conceals) pass_on(bytes);
    if (reply.is_done() && conceals) pass_on(swaps_.conceal("", true));
    if (reply.is_done() && chunks) output += kLastChunk;
    // What a reply cost is known before its client can ask for more.
    if (reply.is_done()) report(true);
    client.send(std::exchange(output, {}));
  } while (!reply.is_done() && reply.problem().empty() && wait());
  return reply.is_done() && request_.is_done() && (has_length || chunks) && reply.keeps_alive() &&
         request_.keeps_alive() && status_ != kSwitchingProtocols;
}

void Exchange::report(bool is_whole) {
  if (!std::exchange(admitted_, false)) return;
  nlohmann::json news{{"status", status_}};
  // A server does not bill a request that it turned down.
  if (usage_ && status_ < 300) news["usage"] = usage_->finish(is_whole);
  route_.supervisor->tell(ProxyQuestion::kDone, std::move(news));
}

}  // namespace berm
