#include "launcher/guards/proxy/doorway.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "launcher/base/printing/diagnostics.h"
#include "policy/support/error.h"

namespace berm {

Doorway::Doorway() : closing_(eventfd(0, EFD_CLOEXEC)) {
  if (!closing_) throw_errno("cannot make an eventfd");
}

Fd Doorway::listen_on_loopback(Endpoint& endpoint, bool v6) {
  sockaddr_storage storage;
  socklen_t length = Endpoint{IpAddress::parse(v6 ? "::1" : "127.0.0.1").value()}.to_socket_address(storage);
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  Fd listener(socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener || bind(listener.get(), address, length) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), address, &length) != 0) {
    throw_errno("cannot listen on loopback for berm's proxy");
  }
  endpoint = Endpoint::from_socket_address(address, length).value();
  return listener;
}

void Doorway::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  std::thread([this, job = std::move(work)]() mutable {
    try {
      job();
    } catch (const std::exception& failure) {
      log_debug(failure.what());  // the connection is dropped
    }
    job = nullptr;
    const std::lock_guard ending(mutex_);
    --threads_;
    ended_.notify_all();
  }).detach();
  ++threads_;
}

// None if it is closing, or nobody came in time.
Fd Doorway::accept_at(const Fd& listener, int patience_ms) const {
  pollfd watched[] = {{.fd = closing_.get(), .events = POLLIN}, {.fd = listener.get(), .events = POLLIN}};
  while (TEMP_FAILURE_RETRY(poll(watched, 2, patience_ms)) > 0 && watched[0].revents == 0) {
    if (Fd client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) return client;
    poll(watched, 1, 20);  // for a descriptor to come free
  }
  return {};
}

void Doorway::admit(Fd listener, const Serve& serve) {
  // A connection takes a few descriptors, and the rest of the supervisor must not go short.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  const size_t most = std::clamp<size_t>(descriptors.rlim_cur / 8, 2, 1024);
  start([this, serve, most, open = std::make_shared<Fd>(std::move(listener))] {
    while (Fd client = accept_at(*open, -1)) {
      start([serve, accepted = std::make_shared<Fd>(std::move(client))] { serve(std::move(*accepted)); });
      std::unique_lock lock(mutex_);
      ended_.wait(lock, [&] { return threads_ <= most; });
    }
  });
}

void Doorway::await_one(Fd listener, const Serve& serve) {
  constexpr int kPatienceMs = 10'000;
  start([this, serve, open = std::make_shared<Fd>(std::move(listener))] {
    Fd client = accept_at(*open, kPatienceMs);
    open->reset();
    if (client) serve(std::move(client));
  });
}

// The server may trust whoever connects as this user, so nobody else is served.
void Doorway::divert_unix(Connect& connect, const Serve& serve) {
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  auto* address = reinterpret_cast<sockaddr*>(&connect.address);
  connect.address_length = sizeof connect.address;
  // With only a family, the kernel chooses an abstract name.
  if (!listener || bind(listener.get(), address, sizeof(sa_family_t)) != 0 ||
      listen(listener.get(), 1) != 0 || getsockname(listener.get(), address, &connect.address_length) != 0) {
    throw_errno("cannot listen on a unix socket for berm's proxy");
  }
  connect.diverted = true;
  await_one(std::move(listener), [serve](Fd client) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
      serve(std::move(client));
  });
}

// Whoever else got in first would have only a connection to a server that they could reach by themselves.
void Doorway::divert(Connect& connect, const Serve& serve) {
  if (connect.address.ss_family == AF_UNIX) return divert_unix(connect, serve);
  const auto* address = reinterpret_cast<const sockaddr*>(&connect.address);
  const Endpoint wanted = Endpoint::from_socket_address(address, connect.address_length).value();
  Endpoint here;
  await_one(listen_on_loopback(here, !wanted.address.is_v4()), serve);
  connect.diverted = true;
  if (address->sa_family == AF_INET) {
    connect.address_length = here.to_socket_address(connect.address);
    return;
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(here.port)};
  memcpy(&v6.sin6_addr, here.address.bytes.data(), sizeof v6.sin6_addr);
  memcpy(&connect.address, &v6, sizeof v6);
  connect.address_length = sizeof v6;
}

void Doorway::close() {
  eventfd_write(closing_.get(), 1);
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return threads_ == 0; });
}

}  // namespace berm
