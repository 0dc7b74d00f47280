#pragma once

#include <optional>
#include <string>

#include "launcher/proxy/message.h"
#include "launcher/proxy/model_api.h"
#include "launcher/proxy/supervisor_line.h"
#include "launcher/proxy/swaps.h"

namespace berm {

// One request on its way to a server, and the reply on its way back.
class Exchange {
 public:
  struct Route {
    Stream& client;
    Stream& server;
    SupervisorLine* supervisor;  // null if no rule can be about this server
    std::string certified;       // what the server has proved to be, if it speaks TLS
  };

  // `request` has its head, with a target that starts at the path.
  Exchange(const Route& route, MessageReader& request) : route_(route), request_(request) {}

  // Returns whether the connection can carry another. `prefix` goes before the target, for another proxy.
  bool run(const std::string& prefix = "");

 private:
  void get_terms();
  void send_request(const std::string& prefix);
  std::string read_whole_body();
  std::string admit_push();
  void forward_request_body();
  bool wait();
  bool read_reply_head(std::optional<MessageReader>& reply);
  bool relay_reply(MessageReader& reply);
  void report(bool is_whole);

  const Route& route_;
  MessageReader& request_;
  std::string path_;  // normalised
  RequestTerms terms_;
  Swaps swaps_;
  std::optional<Api> api_;
  std::optional<UsageReader> usage_;
  bool admitted_ = false;
  bool answering_ = false;  // the client has had the head of a final reply
  int status_ = 0;
};

// Reads up to the end of a request's head. False if the client has finished, or `server` has. Throws Refused.
bool read_request_head(Stream& client, MessageReader& request, Stream* server, uint64_t deadline);

// Gives the client berm's own answer, in the shape of `api`'s errors if there is one, and ends the
// connection.
void refuse(Stream& client, const Refused& refused, std::optional<Api> api = std::nullopt);

}  // namespace berm
