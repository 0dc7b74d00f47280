#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>

#include "launcher/base/processes/relay.h"
#include "launcher/modes/broker/services.h"
#include "policy/support/fd.h"

namespace berm {

// Sealed mode: receives the calls that the filter traps, and answers each. It serves from construction to
// destruction.
class Broker {
 public:
  // See Services.
  Broker(Gate& gate, Cage& cage, std::string shared_file, int shared_descriptor, std::string library,
         bool reviews_datagrams, Fd listener);
  ~Broker();

 private:
  bool serve_one();
  Reply dispatch(Trap& trap);

  Services services_;
  Fd listener_;
  std::atomic<bool> ending_ = false;
  std::atomic<pid_t> receiver_ = 0;  // the thread that is waiting for a call
  std::optional<Relay> relay_;
};

}  // namespace berm
