#include "launcher/proxy/databases/redis/scout.h"

#include <openssl/ssl.h>

#include "policy/support/clock.h"

namespace berm::redis {
namespace {

constexpr uint64_t kPatience = 30 * kSecond;

}  // namespace

void Scout::log_in(Command credentials) {
  constexpr size_t kMostKept = 16;
  credentials.insert(credentials.begin(), "AUTH");
  if (logins_.size() == kMostKept) {
    logins_.erase(logins_.begin());
    logins_sent_ -= logins_sent_ > 0 ? 1 : 0;
  }
  logins_.push_back(std::move(credentials));
}

bool Scout::connect() {
  logins_sent_ = 0;
  Fd socket = connection_.judge.dial();
  if (!socket) return false;
  server_.emplace(std::move(socket));
  const SSL* tls = connection_.sides.server.stream.tls();
  if (tls == nullptr) return true;
  const char* name = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
  return server_->start_tls(connection_.opener.call(name != nullptr ? name : ""), monotonic_ns() + kPatience);
}

std::optional<std::string> Scout::take_reply() {
  std::string& input = server_.value().input;
  for (const uint64_t deadline = monotonic_ns() + kPatience;;) {
    if (const size_t end = input.find("\r\n"); end != std::string::npos && end > 0) {
      const int64_t length = input[0] == '$' ? leading_number(std::string_view(input).substr(1)) : -1;
      const size_t whole = length < 0 ? end + 2 : end + 4 + length;
      if (input.size() >= whole) {
        const size_t skipped = input[0] == '-' ? 0 : 1;
        std::string reply = length < 0 ? input.substr(skipped, end - skipped) : input.substr(end + 2, length);
        input.erase(0, whole);
        return reply;
      }
    }
    if (!await({{server_.value(), true}}, deadline)) return std::nullopt;
  }
}

std::vector<std::string> Scout::ask(int64_t database, const std::vector<Command>& commands) {
  // The server may have closed a connection that was idle.
  for (int attempt = 0; attempt < 2 && (server_ || connect()); ++attempt, server_.reset()) {
    std::string bytes;
    const size_t preludes = logins_.size() - logins_sent_ + 1;
    for (; logins_sent_ < logins_.size(); ++logins_sent_) bytes += encoded(logins_[logins_sent_]);
    bytes += encoded({"SELECT", std::to_string(database)});
    for (const Command& command : commands) bytes += encoded(command);
    server_.value().send(bytes);
    std::vector<std::string> replies;
    while (replies.size() < preludes + commands.size()) {
      std::optional<std::string> reply = take_reply();
      if (!reply) break;
      replies.push_back(std::move(*reply));
    }
    if (replies.size() == preludes + commands.size()) {
      // A server with one database may not have SELECT at all.
      if (const std::string& selected = replies[preludes - 1]; selected.starts_with('-') && database != 0)
        return std::vector(commands.size(), selected);
      return {replies.begin() + static_cast<ptrdiff_t>(preludes), replies.end()};
    }
  }
  server_.reset();
  return std::vector<std::string>(commands.size(), "-unreachable");
}

}  // namespace berm::redis
