#include "launcher/guards/network/proxy/request.h"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <charconv>

namespace berm {
namespace {

constexpr size_t kLongestHead = 64 * 1024;
constexpr uint16_t kHttpPort = 80;

ProxyRequest& request_of(http_parser* parser) { return *static_cast<ProxyRequest*>(parser->data); }

// Host is replaced, so that a server with several sites serves the one that was judged.
bool is_passed_on(const std::string& header) {
  constexpr const char* kDropped[] = {"host",    "connection",       "keep-alive",         "upgrade",
                                      "trailer", "proxy-connection", "proxy-authorization"};
  return std::none_of(std::begin(kDropped), std::end(kDropped),
                      [&](const char* dropped) { return strcasecmp(header.c_str(), dropped) == 0; });
}

// Resolvers also read "0x7f.1" and "2130706433" as addresses.
std::optional<Destination> destination_for(const std::string& host, uint16_t port) {
  if (const auto address = IpAddress::parse(host)) return Destination{"", address, port};
  const auto name = canonical_name(host);
  if (!name) return std::nullopt;
  in_addr v4{};
  if (inet_aton(name->c_str(), &v4) != 0) return Destination{"", IpAddress::from_bytes(AF_INET, &v4), port};
  return Destination{*name, std::nullopt, port};
}

}  // namespace

ProxyRequest::ProxyRequest() {
  http_parser_init(&parser_, HTTP_REQUEST);
  parser_.data = this;
}

const http_parser_settings& ProxyRequest::settings() {
  static constexpr http_parser_settings kSettings{
      .on_url =
          [](http_parser* parser, const char* at, size_t length) {
            request_of(parser).url_.append(at, length);
            return 0;
          },
      .on_header_field =
          [](http_parser* parser, const char* at, size_t length) {
            ProxyRequest& request = request_of(parser);
            if (request.has_head_) return 0;  // trailers are dropped
            if (std::exchange(request.in_value_, false)) request.headers_.emplace_back();
            request.headers_.back().first.append(at, length);
            return 0;
          },
      .on_header_value =
          [](http_parser* parser, const char* at, size_t length) {
            ProxyRequest& request = request_of(parser);
            if (request.has_head_ || request.headers_.empty()) return 0;
            request.in_value_ = true;
            request.headers_.back().second.append(at, length);
            return 0;
          },
      .on_headers_complete = [](http_parser* parser) { return request_of(parser).finish_head(); },
      .on_body =
          [](http_parser* parser, const char* at, size_t length) {
            return request_of(parser).take_body({at, length});
          },
      .on_message_complete = [](http_parser* parser) { return request_of(parser).finish_message(); },
  };
  return kSettings;
}

void ProxyRequest::feed(std::string_view bytes, std::string& onward) {
  if (!problem_.empty() || bytes.empty()) return;
  if (!complete_) {
    onward_ = &onward;
    const size_t taken = http_parser_execute(&parser_, &settings(), bytes.data(), bytes.size());
    bytes.remove_prefix(taken);
    if (!has_head_) head_size_ += taken;
    const auto error = HTTP_PARSER_ERRNO(&parser_);
    if (problem_.empty() && error != HPE_OK && error != HPE_PAUSED) problem_ = http_errno_description(error);
    if (head_size_ > kLongestHead) problem_ = "the request's head is too long";
  }
  // Each connection carries one plain request, and anything after it is dropped.
  if (complete_ && tunnel_) onward.append(bytes);
}

int ProxyRequest::finish_head() {
  const auto refuse = [this](const char* problem) {
    problem_ = problem;
    return -1;
  };
  if (parser_.http_major != 1) return refuse("only HTTP/1 is spoken here");
  tunnel_ = parser_.method == HTTP_CONNECT;
  chunked_ = (parser_.flags & F_CHUNKED) != 0;
  method_ = http_method_str(static_cast<http_method>(parser_.method));
  version_ = parser_.http_minor == 0 ? "HTTP/1.0" : "HTTP/1.1";
  if (chunked_ && parser_.http_minor == 0) return refuse("HTTP/1.0 has no chunks");
  for (const auto& [name, value] : headers_) {
    if (name.find_first_of(" \t") != std::string::npos || value.find_first_of("\r\n") != std::string::npos) {
      return refuse("a header is malformed");
    }
  }

  http_parser_url url{};
  if (http_parser_parse_url(url_.data(), url_.size(), tunnel_, &url) != 0)
    return refuse("the URL is malformed");
  const auto field = [&](http_parser_url_fields which) {
    return (url.field_set & (1 << which)) == 0
               ? ""
               : url_.substr(url.field_data[which].off, url.field_data[which].len);
  };
  // Some small clients ask a proxy to speak TLS for them, which this one does not.
  if (!tunnel_ && strcasecmp(field(UF_SCHEMA).c_str(), "http") != 0)
    return refuse("send CONNECT, or a whole http:// URL");
  const auto destination = destination_for(field(UF_HOST), field(UF_PORT).empty() ? kHttpPort : url.port);
  if (!destination || destination->port == 0) return refuse("the host or port is malformed");
  destination_ = *destination;
  resource_ = field(UF_PATH).empty() ? "/" : field(UF_PATH);
  if (!field(UF_QUERY).empty()) resource_ += "?" + field(UF_QUERY);
  has_head_ = true;
  return 0;
}

int ProxyRequest::take_body(std::string_view bytes) {
  if (chunked_ && !bytes.empty()) {
    char size[16];
    onward_->append(size, std::to_chars(size, size + sizeof size, bytes.size(), 16).ptr);
    onward_->append("\r\n").append(bytes).append("\r\n");
  } else {
    onward_->append(bytes);
  }
  return 0;
}

int ProxyRequest::finish_message() {
  if (chunked_ && !tunnel_) onward_->append("0\r\n\r\n");
  complete_ = true;
  http_parser_pause(&parser_, 1);
  return 0;
}

std::string ProxyRequest::head(bool for_proxy, const std::string& extra) const {
  std::string authority = destination_.text();
  if (destination_.port == kHttpPort) authority.resize(authority.rfind(':'));
  std::string head = method_ + " " + (for_proxy ? "http://" + authority : "") + resource_ + " " + version_ +
                     "\r\nHost: " + authority + "\r\nConnection: close\r\n" + extra;
  for (const auto& [name, value] : headers_) {
    if (is_passed_on(name)) head.append(name).append(": ").append(value).append("\r\n");
  }
  return head + "\r\n";
}

}  // namespace berm
