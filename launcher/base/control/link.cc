#include "launcher/base/control/link.h"

#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>

#include "policy/support/error.h"

namespace berm {
namespace {

constexpr size_t kLongest = 128 * 1024;
constexpr size_t kMostDescriptors = 4;

struct alignas(cmsghdr) Control {
  char bytes[CMSG_SPACE(kMostDescriptors * sizeof(int))] = {};
};

}  // namespace

std::pair<Link, Fd> Link::make() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) throw_errno("cannot make a socket");
  return {Link(Fd(ends[0])), Fd(ends[1])};
}

bool Link::is_closed() const {
  pollfd watched{.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

void Link::send(const nlohmann::json& message, const std::vector<int>& descriptors) const {
  std::vector<uint8_t> bytes = nlohmann::json::to_cbor(message);
  if (bytes.size() > kLongest || descriptors.size() > kMostDescriptors) throw Error("a message is too long");
  iovec part{bytes.data(), bytes.size()};
  Control control;
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  if (const size_t size = descriptors.size() * sizeof(int); size > 0) {
    const cmsghdr rights{.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes, &rights, sizeof rights);
    memcpy(control.bytes + CMSG_LEN(0), descriptors.data(), size);
    header.msg_control = control.bytes;
    header.msg_controllen = CMSG_SPACE(size);
  }
  if (TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &header, MSG_NOSIGNAL)) < 0)
    throw_errno("cannot send a message");
}

std::optional<nlohmann::json> Link::receive(std::vector<Fd>* descriptors) const {
  const auto bytes = std::make_unique_for_overwrite<uint8_t[]>(kLongest);
  iovec part{bytes.get(), kLongest};
  Control control;
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&header);
  for (size_t at = CMSG_LEN(0); rights != nullptr && at < rights->cmsg_len; at += sizeof(int)) {
    int number = -1;
    memcpy(&number, control.bytes + at, sizeof number);
    Fd received(number);
    if (descriptors != nullptr) descriptors->push_back(std::move(received));
  }
  return nlohmann::json::from_cbor(bytes.get(), bytes.get() + size);
}

}  // namespace berm
