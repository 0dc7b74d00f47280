// In preload mode these ask the supervisor and then make the call. In sealed mode the broker does both.

#include <sys/uio.h>
#include <sys/un.h>

#include <cstddef>
#include <utility>

#include "policy/engine/socket_kind.h"
#include "shim/context.h"
#include "shim/conversation.h"
#include "shim/guard.h"
#include "shim/sockets.h"

namespace berm::shim {
namespace {

// Only what is plainly no address is caught: asking the kernel would slow every send.
bool is_readable(const void* pointer) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  return address >= 4096 && address < uint64_t{1} << 56;
}

// Negative if it is not a socket, which the kernel will then say.
int socket_option(int fd, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return raw_syscall(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

bool reviews_datagrams(const Context& run) { return run.header == nullptr || run.header->reviews_datagrams; }

long connect_socket(int fd, const sockaddr* address, socklen_t length) {
  const Context& run = context();
  const Syscall syscall = make_syscall(SYS_connect, fd, address, length);
  if (run.sealed()) return ask_broker(syscall, Cancel::kYes);
  const int type = run.preload() && is_readable(address) ? socket_option(fd, SO_TYPE) : -1;
  Diversion diversion;
  if (const long refusal = type < 0 ? 0 : ask_to_reach(type, address, length, &diversion); refusal != 0)
    return refusal;
  return perform(
      diversion.length == 0 ? syscall : make_syscall(SYS_connect, fd, &diversion.address, diversion.length),
      Cancel::kYes);
}

long bind_socket(int fd, const sockaddr* address, socklen_t length) {
  const Context& run = context();
  const Syscall syscall = make_syscall(SYS_bind, fd, address, length);
  if (run.sealed()) return ask_broker(syscall);
  constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);
  if (!run.preload() || !is_readable(address) || length <= kPathOffset || length > sizeof(sockaddr_un) ||
      address->sa_family != AF_UNIX || address->sa_data[0] == '\0') {
    return perform(syscall);
  }
  char path[sizeof(sockaddr_un)] = {};
  memcpy(path, reinterpret_cast<const char*>(address) + kPathOffset, length - kPathOffset);
  return guard_bind(syscall, path);
}

long make_socket(int family, int type, int protocol) {
  const Syscall syscall = make_syscall(SYS_socket, family, type, protocol);
  const Context& run = context();
  if (run.sealed()) return ask_broker(syscall);
  if (!run.preload() || !reviews_datagrams(run) || is_ordinary_socket(family, type, protocol))
    return perform(syscall);
  if (is_multipath(family, protocol)) return -EPROTONOSUPPORT;
  const auto address = static_cast<sa_family_t>(family);
  const long refusal = ask_to_reach(SOCK_RAW, &address, sizeof address);
  return refusal != 0 ? refusal : perform(syscall);
}

long ask_to_send(int fd, const void* name, socklen_t length, int flags) {
  sockaddr_storage address;
  if (!is_readable(name) || length < sizeof address.ss_family || !context().preload()) return 0;
  const int family = socket_option(fd, SO_DOMAIN);
  const int type = socket_option(fd, SO_TYPE);
  if (family < 0 || !send_uses_address(family, type, flags)) return 0;
  if (length > sizeof address) length = sizeof address;
  memcpy(&address, name, length);
  address.ss_family = family_sent_to(family, type, address.ss_family);
  return ask_to_reach(type, &address, length);
}

long send_to(int fd, const void* data, size_t size, int flags, const sockaddr* address, socklen_t length) {
  if (const long refusal = ask_to_send(fd, address, length, flags); refusal != 0) return refusal;
  for (;;) {
    const long result =
        perform(make_syscall(SYS_sendto, fd, data, size, flags, address, length), Cancel::kYes);
    // It has no argument to spare for ask_broker(), and a signal can get in before the broker sees it.
    if (result != -EINTR || address == nullptr || !context().sealed()) return result;
  }
}

// The filter cannot see into a message, so where datagrams are reviewed it sends every one to the broker.
// Most can be said with a call that it lets through.
long send_message_sealed(const Syscall& syscall, int fd, const msghdr& message, int flags) {
  const bool named = message.msg_name != nullptr && message.msg_namelen != 0;
  if (!named && !reviews_datagrams(context())) return perform(syscall, Cancel::kYes);
  if (!named && message.msg_controllen == 0 && is_readable(message.msg_iov)) {
    const iovec* parts = message.msg_iov;
    if (message.msg_iovlen == 1) {
      return perform(make_syscall(SYS_sendto, fd, parts->iov_base, parts->iov_len, flags, nullptr, 0),
                     Cancel::kYes);
    }
    if (flags == 0 && message.msg_iovlen <= UIO_MAXIOV && socket_option(fd, SO_TYPE) == SOCK_STREAM) {
      return perform(make_syscall(SYS_writev, fd, parts, message.msg_iovlen), Cancel::kYes);
    }
  }
  return ask_broker(syscall, Cancel::kYes);
}

long send_message(int fd, const msghdr* message, int flags) {
  const Syscall syscall = make_syscall(SYS_sendmsg, fd, message, flags);
  if (!is_readable(message)) return perform(syscall, Cancel::kYes);
  if (context().sealed()) return send_message_sealed(syscall, fd, *message, flags);
  const long refusal = ask_to_send(fd, message->msg_name, message->msg_namelen, flags);
  return refusal != 0 ? refusal : perform(syscall, Cancel::kYes);
}

long send_messages(int fd, mmsghdr* messages, unsigned count, int flags) {
  const Context& run = context();
  if (run.sealed() && (reviews_datagrams(run) ||
                       (count > 0 && is_readable(messages) && messages->msg_hdr.msg_name != nullptr))) {
    return ask_broker(make_syscall(SYS_sendmmsg, fd, messages, count, flags), Cancel::kYes);
  }
  // As with any other failure, the messages before a refused one are sent.
  for (unsigned i = 0; is_readable(messages) && i < count && i < UIO_MAXIOV; ++i) {
    const long refusal =
        ask_to_send(fd, messages[i].msg_hdr.msg_name, messages[i].msg_hdr.msg_namelen, flags);
    if (refusal != 0 && i == 0) return refusal;
    if (refusal != 0) count = i;
  }
  return perform(make_syscall(SYS_sendmmsg, fd, messages, count, flags), Cancel::kYes);
}

template <typename T>
T argument(long word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

template <typename... Parameters>
long apply(long (*call)(Parameters...), const Syscall& syscall) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return call(argument<Parameters>(syscall.arguments[Index])...);
  }
  (std::index_sequence_for<Parameters...>());
}

}  // namespace

long ask_to_reach(int type, const void* address, socklen_t length, Diversion* diversion) {
  if (length > sizeof(sockaddr_storage)) return 0;  // the kernel refuses it
  Conversation supervisor(*context().mailbox);
  if (supervisor.append({static_cast<const char*>(address), length})) supervisor.slot()->result = type;
  const long refusal = supervisor.ask(Ask::kConnect);
  if (refusal == 0 && diversion != nullptr)
    *diversion = {supervisor.slot()->diversion, supervisor.slot()->diversion_length};
  return refusal;
}

bool guard_socket_call(const Syscall& syscall, long& result) {
  const auto made = [&](auto* call) {
    result = apply(call, syscall);
    return true;
  };
  switch (syscall.number) {
    case SYS_connect:
      return made(connect_socket);
    case SYS_bind:
      return made(bind_socket);
    case SYS_socket:
      return made(make_socket);
    case SYS_sendto:
      return made(send_to);
    case SYS_sendmsg:
      return made(send_message);
    case SYS_sendmmsg:
      return made(send_messages);
    default:
      return false;
  }
}

BERM_HOOK(int, connect, (int fd, const sockaddr* address, socklen_t length)) {
  return finish(connect_socket(fd, address, length));
}
BERM_ALIAS(__connect, connect);

BERM_HOOK(int, bind, (int fd, const sockaddr* address, socklen_t length)) {
  return finish(bind_socket(fd, address, length));
}

BERM_HOOK(int, socket, (int family, int type, int protocol)) {
  return finish(make_socket(family, type, protocol));
}

BERM_HOOK(ssize_t, sendto,
          (int fd, const void* data, size_t size, int flags, const sockaddr* address, socklen_t length)) {
  return finish<ssize_t>(send_to(fd, data, size, flags, address, length));
}

BERM_HOOK(ssize_t, sendmsg, (int fd, const msghdr* message, int flags)) {
  return finish<ssize_t>(send_message(fd, message, flags));
}

BERM_HOOK(int, sendmmsg, (int fd, mmsghdr* messages, unsigned count, int flags)) {
  return finish(send_messages(fd, messages, count, flags));
}

}  // namespace berm::shim
