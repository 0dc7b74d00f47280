#pragma once

#include <string>
#include <string_view>

namespace berm::postgres {

// A client's side of SCRAM-SHA-256 (RFC 5802 and 7677), without channel binding. Throws Hangup.
class Scram {
 public:
  explicit Scram(std::string password);

  std::string first_message() const { return "n,," + first_; }
  std::string final_message(std::string_view server_first);
  // That the server knows the password too.
  void check(std::string_view server_final) const;

 private:
  const std::string password_;
  std::string nonce_;
  std::string first_;
  std::string server_signature_;
};

}  // namespace berm::postgres
