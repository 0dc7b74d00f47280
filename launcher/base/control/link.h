#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "policy/support/fd.h"

namespace berm {

// One end of a private channel between two of berm's own processes. A message is an object, whose strings
// may hold any bytes, with up to four descriptors. One thread at a time may receive.
class Link {
 public:
  explicit Link(Fd socket) : socket_(std::move(socket)) {}
  // This end, and the descriptor of the other. Throws Error.
  static std::pair<Link, Fd> make();

  int descriptor() const { return socket_.get(); }
  bool is_closed() const;

  // Throws Error.
  void send(const nlohmann::json& message, const std::vector<int>& descriptors = {}) const;
  // Nothing once the other end has closed. Throws for a message that is malformed or over 128 KiB.
  std::optional<nlohmann::json> receive(std::vector<Fd>* descriptors = nullptr) const;

 private:
  Fd socket_;
};

}  // namespace berm
