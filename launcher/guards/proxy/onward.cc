#include "launcher/guards/proxy/onward.h"

#include <poll.h>
#include <sys/un.h>

#include "policy/network/address.h"
#include "policy/support/files.h"

namespace berm {

Onward::Onward(const Connect& connect) : address_(connect.address), length_(connect.address_length) {
  if (address_.ss_family != AF_UNIX) return;
  file_ =
      std::make_shared<const Fd>(connect.socket_file >= 0 ? fcntl(connect.socket_file, F_DUPFD_CLOEXEC, 0)
                                                          : open(connect.target.c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un pinned{.sun_family = AF_UNIX};
  descriptor_path(file_->get()).copy(pinned.sun_path, sizeof pinned.sun_path - 1);
  memcpy(&address_, &pinned, length_ = sizeof pinned);
}

Fd Onward::begin_connecting() const {
  constexpr int kLocalPatienceMs = 100;
  Fd server(socket(address_.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto* address = reinterpret_cast<const sockaddr*>(&address_);
  if (!server || (connect(server.get(), address, length_) != 0 && errno != EINPROGRESS)) return {};
  const auto endpoint = Endpoint::from_socket_address(address, length_);
  pollfd watched{.fd = server.get(), .events = POLLOUT};
  int error = 0;
  socklen_t size = sizeof error;
  if (poll(&watched, 1, endpoint && endpoint->address.reached().is_loopback() ? kLocalPatienceMs : 0) > 0)
    getsockopt(server.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  errno = error;
  return error == 0 ? std::move(server) : Fd();
}

}  // namespace berm
