#pragma once

#include <http_parser.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/network/address.h"

namespace berm {

// One request to the proxy: CONNECT, or plain HTTP with a whole URL. What is passed on is written anew from
// what was parsed, so the next hop cannot read a second request, for another host, into it.
class ProxyRequest {
 public:
  ProxyRequest();
  ProxyRequest(const ProxyRequest&) = delete;
  ProxyRequest& operator=(const ProxyRequest&) = delete;

  // Takes the client's next bytes. Appends to `onward` what follows the head: the body, or a tunnel's bytes.
  void feed(std::string_view bytes, std::string& onward);

  // A phrase that says what is wrong with it, or "".
  const std::string& problem() const { return problem_; }
  bool has_head() const { return has_head_; }

  // These need the head.
  bool is_tunnel() const { return tunnel_; }
  const Destination& destination() const { return destination_; }
  // The head of a plain request, for its server or for another proxy. `extra` is whole header lines.
  std::string head(bool for_proxy, const std::string& extra) const;

 private:
  static const http_parser_settings& settings();
  int finish_head();
  int take_body(std::string_view bytes);
  int finish_message();

  http_parser parser_{};
  std::string* onward_ = nullptr;
  size_t head_size_ = 0;
  std::string url_;
  std::vector<std::pair<std::string, std::string>> headers_;
  bool in_value_ = true;

  std::string problem_;
  bool has_head_ = false;
  bool complete_ = false;
  bool tunnel_ = false;
  bool chunked_ = false;
  Destination destination_;
  std::string method_;
  std::string version_;
  std::string resource_;  // the path and query
};

}  // namespace berm
