#pragma once

// What the supervisor and berm-proxy say to each other, over Links. The proxy parses what the run and its
// servers send, and the supervisor decides. docs/architecture.md lists the messages.

#include <cstdint>
#include <string>
#include <vector>

namespace berm {

// What the supervisor asks, on the proxy's standard input.
enum class ProxyOrder : uint8_t {
  kCertify,   // "hosts", and a file of trusted roots. The reply has the "certificate" of the run's authority
  kRequest,   // a Link and a client that takes berm for its HTTP proxy
  kDiverted,  // a Link, a client, and the server that it connected to, which it calls "host"
  kDatabase,  // the same three, the server's "kind", and "checks_tls". See database_protocol.h
};

// What the proxy asks, on a connection's own Link. An answer with a "reason" is a refusal.
enum class ProxyQuestion : uint8_t {
  kDial,      // "host", "tunnel". The answer has a socket, "watched", and "upstream" with its "authorization"
  kOpens,     // "name", from the client's hello. The answer has "opens"
  kRequest,   // an HttpRequest. The answer is a RequestTerms
  kDownload,  // the reply to it is a download
  kReserve,   // it is a ModelRequest
  kPush,      // it is git's push of these "updates"
  kDone,      // "status", and a "usage" if it reserved. There is no answer
};

struct HttpRequest {
  std::vector<std::string> methods;  // its own, then any that it asks the server to read instead
  std::string host;                  // as it says, with no port
  std::string path;                  // as it is, with no query
  std::string certified;             // the name or address that the server has proved, if it speaks TLS
  bool is_form = false;
  std::string shown;  // its head, with Basic authorization decoded, in which to look for stand-ins
};

struct Secret {
  std::string stand_in;
  std::string real;
  bool goes_out = true;  // otherwise it is only kept from coming back
};

struct RequestTerms {
  std::vector<Secret> secrets;  // that this server may be sent
  bool metered = false;
  bool downloads = true;
};

struct ModelRequest {
  std::string model;
  uint64_t bytes = 0;
  uint64_t most_output = 0;  // tokens; 0 if it names no limit
};

// Tokens. The counts are disjoint.
struct Usage {
  uint64_t input = 0;
  uint64_t output = 0;
  uint64_t cache_read = 0;
  uint64_t cache_write = 0;
  uint64_t cache_write_hour = 0;
  bool estimated = false;
  std::string model;  // as the reply has it

  uint64_t prompt() const { return input + cache_read + cache_write + cache_write_hour; }
  uint64_t total() const { return prompt() + output; }
};

}  // namespace berm
