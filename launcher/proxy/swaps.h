#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/control/proxy_protocol.h"
#include "launcher/proxy/message.h"

namespace berm {

// For one request and its reply: real tokens go out in place of their stand-ins, and only stand-ins come
// back. A stand-in is as long as its token, so no length changes.
class Swaps {
 public:
  explicit Swaps(std::vector<Secret> secrets = {});

  bool any() const { return !secrets_.empty(); }

  // In the target and the fields, also inside Basic authorization.
  void reveal(Head& request);
  void conceal(Head& reply) const;
  // For a body as it streams by. It keeps back an end that could be the start of a token, until the last.
  std::string conceal(std::string_view bytes, bool is_last);

 private:
  std::string swapped(std::string text, std::string Secret::*from, std::string Secret::*to) const;

  std::vector<Secret> secrets_;
  std::string kept_back_;
};

}  // namespace berm
