#pragma once

#include <memory>

#include "launcher/gate/request.h"
#include "policy/support/fd.h"

namespace berm {

// Where a connection was going before it was led through the proxy.
class Onward {
 public:
  // After the network's guard has reviewed it.
  explicit Onward(const Connect& connect);

  // Programs poll a local port, and try one address after another, so whatever failure shows at once gives
  // no socket and is left in errno. Any other closes the connection later.
  Fd begin_connecting() const;

 private:
  sockaddr_storage address_;
  socklen_t length_;
  std::shared_ptr<const Fd> file_;  // of a unix socket, whose path the run may be able to change
};

}  // namespace berm
