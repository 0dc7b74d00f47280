#include "launcher/guards/network/socket_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstring>
#include <functional>
#include <string>

#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr uint32_t kEveryState = UINT32_MAX;
constexpr int kKernelMinorBits = 20;

template <typename Request>
struct Message {
  nlmsghdr header;
  Request request;
};

// Shows `visit` each answer and the attributes after it. Returns 0 or an errno.
template <typename Answer, typename Request>
int ask_kernel(const Request& request, int flags,
               const std::function<void(const Answer&, std::string_view)>& visit) {
  const Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const Message<Request> message{{.nlmsg_len = sizeof message,
                                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                  .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | flags)},
                                 request};
  if (!link || send(link.get(), &message, sizeof message, 0) < 0) return errno;
  for (;;) {
    alignas(nlmsghdr) char buffer[32 * 1024];
    ssize_t left = TEMP_FAILURE_RETRY(recv(link.get(), buffer, sizeof buffer, 0));
    if (left < 0) return errno;
    for (auto* header = reinterpret_cast<nlmsghdr*>(buffer); NLMSG_OK(header, left);
         header = NLMSG_NEXT(header, left)) {
      const auto* body = static_cast<const char*>(NLMSG_DATA(header));
      if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR) {
        return -*reinterpret_cast<const int*>(body);
      }
      visit(*reinterpret_cast<const Answer*>(body),
            {body + sizeof(Answer), header->nlmsg_len - NLMSG_LENGTH(sizeof(Answer))});
      if (flags != NLM_F_DUMP) return 0;
    }
  }
}

std::string_view attribute(std::string_view attributes, int type) {
  auto left = static_cast<ssize_t>(attributes.size());
  for (const auto* each = reinterpret_cast<const rtattr*>(attributes.data()); RTA_OK(each, left);
       each = RTA_NEXT(each, left)) {
    if (each->rta_type == type) return {static_cast<const char*>(RTA_DATA(each)), RTA_PAYLOAD(each)};
  }
  return {};
}

SocketId id_of(uint32_t inode, const uint32_t (&cookie)[2]) {
  return {inode, uint64_t{cookie[1]} << 32 | cookie[0]};
}

Receivers unix_receivers(uint32_t show, const std::function<bool(std::string_view)>& matches) {
  std::vector<SocketId> found;
  const unix_diag_req request{.sdiag_family = AF_UNIX, .udiag_states = kEveryState, .udiag_show = show};
  const int error = ask_kernel<unix_diag_msg>(
      request, NLM_F_DUMP, [&](const unix_diag_msg& socket, std::string_view attributes) {
        // An accepted connection carries its listener's address.
        if (socket.udiag_type != SOCK_DGRAM && socket.udiag_state == TCP_ESTABLISHED) return;
        if (matches(attributes)) found.push_back(id_of(socket.udiag_ino, socket.udiag_cookie));
      });
  return error == 0 ? Receivers(found) : std::nullopt;
}

// sock_diag gives the file system's device, which on btrfs and overlayfs is not the one that stat gives.
dev_t file_system_device(const struct statx& file) {
  const std::string prefix = std::to_string(file.stx_mnt_id) + " ";
  for (const std::string& line : split(read_file("/proc/self/mountinfo").value_or(""), '\n')) {
    if (!line.starts_with(prefix)) continue;
    char* end = nullptr;
    const auto high = static_cast<unsigned>(strtoul(line.c_str() + line.find(' ', prefix.size()), &end, 10));
    return makedev(high, static_cast<unsigned>(strtoul(end + 1, nullptr, 10)));
  }
  return 0;
}

Receivers bound_to(int file, std::optional<std::string_view> by_name) {
  struct statx status {};
  if (statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) != 0) return std::nullopt;
  return unix_receivers(UDIAG_SHOW_VFS | UDIAG_SHOW_NAME, [&](std::string_view attributes) {
    const std::string_view bytes = attribute(attributes, UNIX_DIAG_VFS);
    unix_diag_vfs bound{};
    if (bytes.size() != sizeof bound) return false;
    std::memcpy(&bound, bytes.data(), sizeof bound);
    if (bound.udiag_vfs_ino != static_cast<uint32_t>(status.stx_ino)) return false;
    const std::string_view address = attribute(attributes, UNIX_DIAG_NAME);
    if (by_name && name_of(address.substr(0, address.find('\0'))) != *by_name) return false;
    const dev_t device =
        makedev(bound.udiag_vfs_dev >> kKernelMinorBits, bound.udiag_vfs_dev % (1U << kKernelMinorBits));
    return device == makedev(status.stx_dev_major, status.stx_dev_minor) ||
           device == file_system_device(status);
  });
}

}  // namespace

Receivers receivers_at(const Endpoint& endpoint, int protocol) {
  std::vector<SocketId> found;
  for (const int family : {AF_INET, AF_INET6}) {
    const inet_diag_req_v2 request{.sdiag_family = static_cast<uint8_t>(family),
                                   .sdiag_protocol = static_cast<uint8_t>(protocol),
                                   .idiag_states = protocol == IPPROTO_TCP ? 1U << TCP_LISTEN : kEveryState};
    const int error = ask_kernel<inet_diag_msg>(
        request, NLM_F_DUMP, [&](const inet_diag_msg& socket, std::string_view attributes) {
          if (ntohs(socket.id.idiag_sport) != endpoint.port) return;
          const IpAddress bound = IpAddress::from_bytes(socket.idiag_family, socket.id.idiag_src);
          const bool takes_v4 = bound.is_v4() || attribute(attributes, INET_DIAG_SKV6ONLY) != "\1";
          const bool takes_family = endpoint.address.is_v4() ? takes_v4 : !bound.is_v4();
          if (bound == endpoint.address || (bound.is_unspecified() && takes_family)) {
            found.push_back(id_of(socket.idiag_inode, socket.id.idiag_cookie));
          }
        });
    if (error != 0) return std::nullopt;
  }
  return found;
}

Receivers receivers_at_file(int file) { return bound_to(file, std::nullopt); }

bool was_bound_as(int file, std::string_view name) {
  const Receivers receivers = bound_to(file, name);
  return receivers && !receivers->empty();
}

Receivers receivers_named(std::string_view name) {
  return unix_receivers(UDIAG_SHOW_NAME, [&](std::string_view attributes) {
    return attribute(attributes, UNIX_DIAG_NAME) == name;
  });
}

std::optional<SocketId> other_end_of(int connection) {
  sockaddr_in near{};
  sockaddr_in far{};
  socklen_t length = sizeof near;
  if (getsockname(connection, reinterpret_cast<sockaddr*>(&near), &length) != 0 ||
      getpeername(connection, reinterpret_cast<sockaddr*>(&far), &length) != 0) {
    return std::nullopt;
  }
  const inet_diag_req_v2 request{.sdiag_family = AF_INET,
                                 .sdiag_protocol = IPPROTO_TCP,
                                 .idiag_states = kEveryState,
                                 .id = {.idiag_sport = far.sin_port,
                                        .idiag_dport = near.sin_port,
                                        .idiag_src = {far.sin_addr.s_addr},
                                        .idiag_dst = {near.sin_addr.s_addr},
                                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  std::optional<SocketId> found;
  ask_kernel<inet_diag_msg>(request, 0, [&](const inet_diag_msg& socket, std::string_view) {
    // If the connection is gone, the kernel answers with a listener on that port.
    if (socket.idiag_state != TCP_LISTEN) found = id_of(socket.idiag_inode, socket.id.idiag_cookie);
  });
  return found;
}

}  // namespace berm
