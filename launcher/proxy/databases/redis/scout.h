#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/proxy/databases/opener.h"
#include "launcher/proxy/databases/redis/resp.h"

namespace berm::redis {

// A second connection to the server, logged in as the client is, on which berm asks what is there. The
// client's own cannot serve: inside MULTI, or with replies turned off, it would not answer.
class Scout {
 public:
  explicit Scout(const DatabaseConnection& connection) : connection_(connection) {}

  // `credentials` are the arguments of AUTH.
  void log_in(Command credentials);
  // A reply for each, from `database`: a number or text; or "-" and an error, as when the server is not
  // reached.
  std::vector<std::string> ask(int64_t database, const std::vector<Command>& commands);

 private:
  bool connect();
  std::optional<std::string> take_reply();

  const DatabaseConnection& connection_;
  std::optional<Stream> server_;
  std::vector<Command> logins_;
  size_t logins_sent_ = 0;
};

}  // namespace berm::redis
