#include "launcher/guards/network/proxy/proxy.h"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>

#include "policy/support/error.h"

namespace berm {

Proxy::Proxy(Dialer dialer)
    : dialer_(std::move(dialer)),
      endpoint_{IpAddress::parse("127.0.0.1").value()},
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      base_(nullptr, event_base_free) {
  sockaddr_storage storage;
  socklen_t length = endpoint_.to_socket_address(storage);
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (!listener_ || !wake_ || bind(listener_.get(), address, length) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0 || getsockname(listener_.get(), address, &length) != 0) {
    throw_errno("cannot listen on 127.0.0.1 for the proxy that rules about host names need");
  }
  endpoint_ = Endpoint::from_socket_address(address, length).value();
}

Proxy::~Proxy() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

void Proxy::start() {
  // A session takes two descriptors, and the rest of the supervisor must not go short.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  most_sessions_ = std::clamp<size_t>(descriptors.rlim_cur / 4, 1, 1024);

  base_.reset(event_base_new());
  if (!base_) throw Error("cannot start the proxy's event loop");
  acceptable_.reset(event_new(
      base_.get(), listener_.get(), EV_READ | EV_PERSIST,
      [](int, short, void* self) { static_cast<Proxy*>(self)->accept_client(); }, this));
  woken_.reset(event_new(
      base_.get(), wake_.get(), EV_READ | EV_PERSIST,
      [](int, short, void* self) { static_cast<Proxy*>(self)->tend(); }, this));
  event_add(acceptable_.get(), nullptr);
  event_add(woken_.get(), nullptr);
  thread_ = std::thread([this] {
    event_base_dispatch(base_.get());
    sessions_.clear();
  });
}

void Proxy::accept_client() {
  Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const bool starved = !client && (errno == EMFILE || errno == ENFILE);
  if (client) {
    sessions_.emplace_back(base_.get(), std::move(client), dialer_,
                           [this] { eventfd_write(wake_.get(), 1); });
  }
  // Further clients wait in the backlog until a session ends.
  if (sessions_.size() >= most_sessions_ || (starved && !sessions_.empty())) event_del(acceptable_.get());
}

void Proxy::tend() {
  eventfd_t count = 0;
  eventfd_read(wake_.get(), &count);
  if (stopping_) {
    event_base_loopbreak(base_.get());
    return;
  }
  for (ProxySession& session : sessions_) session.resume();
  sessions_.remove_if([](const ProxySession& session) { return session.is_over(); });
  if (sessions_.size() < most_sessions_) event_add(acceptable_.get(), nullptr);
}

}  // namespace berm
