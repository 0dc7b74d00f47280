#pragma once

// What the handlers of trapped socket calls share.

#include <optional>
#include <string>

#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"

namespace berm {

// The caller's own socket, which stays the same whatever the caller then does with its number.
struct CallersSocket {
  Fd fd;  // none where descriptors cannot be copied; a call that is allowed then continues
  int family = 0;
  int type = 0;

  bool blocks() const;
};

// The broker's copy of an address.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;
  bool diverted = false;
  Pinned pinned;  // the file that a unix address named

  // Returns 0 or an errno, as Trap::read does.
  int copy_from(const Trap& trap, uint64_t pointer, socklen_t size);
  // The path in a unix address, or "".
  std::string path() const;
};

// Puts the address to the Gate, and returns the answer if that is no. Otherwise `address` now names, for the
// broker, just what was judged.
std::optional<Reply> clear_address(Services& services, Trap& trap, const CallersSocket& socket,
                                   SocketAddress& address);

// Otherwise a send is judged and continues: a program that wanted to get round that could use a sendmsg that
// is not trapped.
inline bool must_send_itself(const Services& services, int flags) {
  return services.reviews_datagrams || (flags & MSG_FASTOPEN) != 0;
}

// sendto, sendmsg and sendmmsg.
Reply serve_send(Services& services, Trap& trap, const CallersSocket& socket);

}  // namespace berm
