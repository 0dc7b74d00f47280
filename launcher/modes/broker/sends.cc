// Trapped sends. A message's address lies in the caller's memory, and its socket behind a number, and either
// can change after a check. So where the rules must hold against that, the broker sends its own copy.

#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <vector>

#include "launcher/modes/broker/identity.h"
#include "launcher/modes/broker/socket_call.h"
#include "policy/engine/raw_syscall.h"
#include "policy/engine/socket_kind.h"

namespace berm {
namespace {

constexpr size_t kStreamPiece = 256 * 1024;
constexpr size_t kLargestDatagram = 16 * 1024 * 1024;
constexpr size_t kLargestControl = 128 * 1024;
constexpr size_t kMostDescriptors = 253;  // the kernel's SCM_MAX_FD

// Such a packet goes first to an address that the call does not name.
bool is_source_route(const cmsghdr& header) {
  if (header.cmsg_level == IPPROTO_IP) return header.cmsg_type == IP_RETOPTS;
  return header.cmsg_level == IPPROTO_IPV6 &&
         (header.cmsg_type == IPV6_RTHDR || header.cmsg_type == IPV6_2292RTHDR);
}

// One message. Methods that return an int return 0 or an errno.
class Send {
 public:
  Send(Services& services, Trap& trap, const CallersSocket& socket, int flags)
      : services_(services), trap_(trap), socket_(socket), flags_(flags) {}

  // The pointers in `theirs` and `parts` are the caller's. With no `parts`, they are read from `theirs`.
  Reply serve(const msghdr& theirs, std::vector<iovec> parts = {});

 private:
  int copy_parts(const msghdr& theirs);
  int copy_control(const msghdr& theirs);
  int adopt(const cmsghdr& header, char* data, size_t size);
  int copy_data(size_t offset, std::string& data) const;
  long transmit();
  long transmit_piece(std::string& data, bool first);

  Services& services_;
  Trap& trap_;
  const CallersSocket& socket_;
  int flags_;
  SocketAddress address_;
  std::vector<iovec> parts_;
  std::string control_;
  std::vector<Fd> descriptors_;
};

Reply Send::serve(const msghdr& theirs, std::vector<iovec> parts) {
  const bool judged = send_uses_address(socket_.family, socket_.type, flags_);
  if (theirs.msg_name != nullptr && theirs.msg_namelen != 0 && (judged || !is_internet(socket_.family))) {
    const int error = address_.copy_from(trap_, to_word(theirs.msg_name), theirs.msg_namelen);
    if (error != 0) return refuse_unreadable(services_, trap_, error);
    address_.storage.ss_family = family_sent_to(socket_.family, socket_.type, address_.storage.ss_family);
    if (const auto refusal = judged ? clear_address(services_, trap_, socket_, address_) : std::nullopt)
      return *refusal;
  }
  if (!socket_.fd && (flags_ & MSG_FASTOPEN) != 0) return Reply::error(EOPNOTSUPP);
  if (!socket_.fd || !must_send_itself(services_, flags_)) return Reply::go_on();

  parts_ = std::move(parts);
  int error = parts_.empty() ? copy_parts(theirs) : 0;
  if (error == 0) error = copy_control(theirs);
  if (error != 0) return refuse_unreadable(services_, trap_, error);
  const long result = transmit();
  if (result == -EPIPE && socket_.type == SOCK_STREAM && (flags_ & MSG_NOSIGNAL) == 0 && trap_.is_waiting()) {
    tgkill(trap_.pid, trap_.tid, SIGPIPE);
  }
  return Reply::result(result);
}

int Send::copy_parts(const msghdr& theirs) {
  if (theirs.msg_iovlen > UIO_MAXIOV) return EMSGSIZE;
  parts_.resize(theirs.msg_iovlen);
  return trap_.read(to_word(theirs.msg_iov), parts_.data(), parts_.size() * sizeof(iovec));
}

// Walks the headers exactly as the kernel will: a descriptor that was missed would name one of the broker's.
int Send::copy_control(const msghdr& theirs) {
  if (theirs.msg_controllen > kLargestControl) return ENOBUFS;
  control_.resize(theirs.msg_controllen);
  int error = trap_.read(to_word(theirs.msg_control), control_.data(), control_.size());
  for (size_t at = 0; error == 0 && at + sizeof(cmsghdr) <= control_.size();) {
    cmsghdr header{};
    std::memcpy(&header, &control_[at], sizeof header);
    if (header.cmsg_len < sizeof header || header.cmsg_len > control_.size() - at) return EINVAL;
    error = adopt(header, control_.data() + at + sizeof header, header.cmsg_len - sizeof header);
    at += CMSG_ALIGN(header.cmsg_len);
  }
  return error;
}

// Rewrites one control message to mean the same when the broker sends it.
int Send::adopt(const cmsghdr& header, char* data, size_t size) {
  if (is_source_route(header)) return EACCES;
  if (header.cmsg_level != SOL_SOCKET) return 0;
  if (header.cmsg_type == SCM_CREDENTIALS && size == sizeof(ucred)) {
    ucred claim{};
    std::memcpy(&claim, data, size);
    if (claim.pid == trap_.pid) claim.pid = getpid();
    std::memcpy(data, &claim, size);
  }
  for (size_t at = 0; header.cmsg_type == SCM_RIGHTS && at + sizeof(int) <= size; at += sizeof(int)) {
    if (descriptors_.size() == kMostDescriptors) return EINVAL;
    int fd = -1;
    std::memcpy(&fd, data + at, sizeof fd);
    fd = descriptors_.emplace_back(trap_.copy_descriptor(fd)).get();
    if (fd < 0) return errno;
    std::memcpy(data + at, &fd, sizeof fd);
  }
  return 0;
}

// Fills `data` from `offset` into the message.
int Send::copy_data(size_t offset, std::string& data) const {
  size_t filled = 0;
  for (const iovec& part : parts_) {
    const size_t skipped = std::min(offset, part.iov_len);
    const size_t size = std::min(part.iov_len - skipped, data.size() - filled);
    if (const int error = trap_.read(to_word(part.iov_base) + skipped, data.data() + filled, size);
        error != 0)
      return error;
    offset -= skipped;
    filled += size;
  }
  return trap_.is_waiting() ? 0 : ESRCH;
}

long Send::transmit() {
  size_t total = 0;
  for (const iovec& part : parts_) {
    if (part.iov_len > SSIZE_MAX) return -EINVAL;
    total = std::min<size_t>(total + part.iov_len, INT_MAX);
  }
  const bool stream = socket_.type == SOCK_STREAM;
  if (!stream && total > kLargestDatagram) return -EMSGSIZE;
  // The kernel would go on reading the broker's buffer after the call. Callers expect this error, and copy.
  int zero_copy = 0;
  socklen_t size = sizeof zero_copy;
  if ((flags_ & MSG_ZEROCOPY) != 0) getsockopt(socket_.fd.get(), SOL_SOCKET, SO_ZEROCOPY, &zero_copy, &size);
  if (zero_copy != 0) return -ENOBUFS;

  std::string data;
  size_t sent = 0;
  do {
    data.resize(stream ? std::min(total - sent, kStreamPiece) : total);
    const int error = copy_data(sent, data);
    const long count = error != 0 ? -error : transmit_piece(data, sent == 0);
    if (count < 0) return sent == 0 ? count : static_cast<long>(sent);
    sent += count;
  } while (stream && sent < total);
  return static_cast<long>(sent);
}

long Send::transmit_piece(std::string& data, bool first) {
  iovec part{data.data(), data.size()};
  msghdr ours{.msg_iov = &part, .msg_iovlen = 1};
  if (first) {
    ours.msg_name = address_.length == 0 ? nullptr : &address_.storage;
    ours.msg_namelen = address_.length;
    ours.msg_control = control_.data();
    ours.msg_controllen = control_.size();
  }
  const int flags = (flags_ & ~(MSG_ZEROCOPY | (first ? 0 : MSG_FASTOPEN))) | MSG_NOSIGNAL;
  const AsCaller as_caller(trap_);
  const bool may_wait = (flags & MSG_DONTWAIT) == 0 && socket_.blocks();
  // Waiting costs a thread, and most sends need not. Fast Open connects, which cannot be tried twice.
  if (!may_wait || (flags & MSG_FASTOPEN) == 0) {
    const long count = raw_syscall(SYS_sendmsg, socket_.fd.get(), &ours, flags | MSG_DONTWAIT);
    if (count != -EAGAIN || !may_wait) return count;
  }
  if (trap_.gave_up()) return -EINTR;
  return trap_.blocking([&] { return raw_syscall(SYS_sendmsg, socket_.fd.get(), &ours, flags); });
}

Reply send_message(Services& services, Trap& trap, const CallersSocket& socket, uint64_t pointer, int flags) {
  msghdr theirs{};
  if (const int error = trap.read(pointer, &theirs, sizeof theirs); error != 0)
    return refuse_unreadable(services, trap, error);
  if (static_cast<int>(theirs.msg_namelen) > 0)
    theirs.msg_namelen = std::min<socklen_t>(theirs.msg_namelen, sizeof(sockaddr_storage));
  return Send(services, trap, socket, flags).serve(theirs);
}

Reply send_messages(Services& services, Trap& trap, const CallersSocket& socket) {
  const unsigned count = std::min<unsigned>(trap.int_argument(2), UIO_MAXIOV);
  long sent = 0;
  bool continues = false;
  for (unsigned index = 0; index < count; ++index) {
    const uint64_t entry = trap.argument(1) + index * sizeof(mmsghdr);
    const Reply reply = send_message(services, trap, socket, entry, trap.int_argument(3));
    if (reply.value < 0) return sent == 0 ? reply : Reply::result(sent);
    continues = reply.kind == Reply::Kind::kContinue;
    if (continues) continue;
    const auto length = static_cast<unsigned>(reply.value);
    trap.write(entry + offsetof(mmsghdr, msg_len), &length, sizeof length);
    ++sent;
    if (socket.type == SOCK_STREAM) break;  // it may have been cut short, and the next must not follow it
  }
  return continues ? Reply::go_on() : Reply::result(sent);
}

}  // namespace

Reply serve_send(Services& services, Trap& trap, const CallersSocket& socket) {
  const long number = trap.syscall().number;
  if (number == SYS_sendmsg)
    return send_message(services, trap, socket, trap.argument(1), trap.int_argument(2));
  if (number == SYS_sendmmsg) return send_messages(services, trap, socket);
  const msghdr theirs{.msg_name = reinterpret_cast<void*>(trap.argument(4)),
                      .msg_namelen = static_cast<socklen_t>(trap.argument(5))};
  return Send(services, trap, socket, trap.int_argument(3))
      .serve(theirs, {{reinterpret_cast<void*>(trap.argument(1)), trap.argument(2)}});
}

}  // namespace berm
