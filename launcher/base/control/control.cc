#include "launcher/base/control/control.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <system_error>
#include <thread>

#include "launcher/base/processes/process.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

constexpr size_t kMaxRequest = 256 * 1024;
constexpr int kMaxNesting = 32;  // copying and printing JSON both recurse
constexpr uint64_t kPatience = 10 * kSecond;
// For each side, so that a run cannot crowd out the person who wants to stop it.
constexpr int kMaxConnections = 64;
constexpr uint64_t kNever = UINT64_MAX;

// One end of a connection. A wait ends at the deadline, or when `cancel` becomes readable.
struct Channel {
  int fd;
  uint64_t deadline;
  int cancel = -1;

  bool wait(short events) const {
    for (uint64_t now = monotonic_ns(); now < deadline; now = monotonic_ns()) {
      pollfd watched[] = {{.fd = fd, .events = events}, {.fd = cancel, .events = POLLIN}};
      const int limit = deadline == kNever ? -1 : static_cast<int>((deadline - now) / kMillisecond + 1);
      if (poll(watched, 2, limit) > 0) return watched[0].revents != 0;
    }
    return false;
  }

  bool send_line(const json& message) const {
    const std::string line = message.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
    for (std::string_view left = line; !left.empty();) {
      const ssize_t sent = send(fd, left.data(), left.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent > 0) {
        left.remove_prefix(sent);
      } else if (errno != EINTR && (errno != EAGAIN || !wait(POLLOUT))) {
        return false;
      }
    }
    return true;
  }

  // Stops early once the line is longer than `limit`.
  std::optional<std::string> receive_line(size_t limit) const {
    std::string line;
    while (line.size() <= limit) {
      char buffer[4096];
      const ssize_t count = recv(fd, buffer, sizeof buffer, MSG_DONTWAIT);
      if (count == 0) return line.empty() ? std::nullopt : std::optional(line);
      if (count < 0) {
        if (errno == EINTR || (errno == EAGAIN && wait(POLLIN))) continue;
        return std::nullopt;
      }
      const std::string_view part(buffer, count);
      const size_t end = part.find('\n');
      line += part.substr(0, end);
      if (end != std::string_view::npos) break;
    }
    return line;
  }
};

json parse_request(const std::string& line) {
  if (line.size() > kMaxRequest) throw Error("the request is too long");
  const auto limit_nesting = [](int depth, json::parse_event_t, json&) {
    if (depth > kMaxNesting) throw Error("the request is nested too deeply");
    return true;
  };
  json request = json::parse(line, limit_nesting, false);
  if (!request.is_object() || !request.contains("op") || !request["op"].is_string())
    throw Error("a request is one line of JSON with an \"op\"");
  return request;
}

void turn_away(const Fd& connection, const char* reason) {
  Channel{connection.get(), 0}.send_line({{"error", reason}});
}

// Before anything is sent, or the request would be carried out whenever the run is continued.
void require_awake(int connection, const std::string& run) {
  ucred listener{};
  socklen_t size = sizeof listener;
  getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &listener, &size);
  if (process_info(listener.pid).value_or(ProcessInfo{}).state != 'T') return;
  throw RunSuspended(run + " is suspended; continue it with `fg` in its terminal or `kill -CONT " +
                         std::to_string(listener.pid) + "`",
                     listener.pid);
}

}  // namespace

struct ControlServer::State {
  struct Operation {
    Access access;
    Handler handler;
  };
  struct Connection {
    Peer peer;
    std::thread thread;
    std::atomic<bool> done = false;
  };

  void accept_connections();
  void admit(Fd fd);
  void serve(int fd, const Peer& peer) const;
  json answer(const std::string& line, const Peer& peer) const;

  std::map<std::string, Operation> operations;
  std::string path;
  Fd listener;
  Fd stopping;
  std::thread acceptor;
  std::list<Connection> connections;  // the acceptor's alone
};

void ControlServer::State::accept_connections() {
  for (;;) {
    pollfd watched[] = {{.fd = stopping.get(), .events = POLLIN}, {.fd = listener.get(), .events = POLLIN}};
    if (poll(watched, 2, -1) <= 0) continue;
    if (watched[0].revents != 0) break;
    Fd fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (fd) {
      admit(std::move(fd));
    } else if (errno != EAGAIN) {
      poll(watched, 1, 50);  // out of descriptors, and the listener stays readable
    }
  }
  for (Connection& connection : connections) connection.thread.join();
  connections.clear();
}

void ControlServer::State::admit(Fd fd) {
  connections.remove_if([](Connection& connection) {
    if (!connection.done) return false;
    connection.thread.join();
    return true;
  });
  const auto peer = peer_of(fd.get());
  if (!peer) return turn_away(fd, "the run belongs to another user");
  const auto same_side = [&](const Connection& other) { return other.peer.inside == peer->inside; };
  if (std::count_if(connections.begin(), connections.end(), same_side) >= kMaxConnections)
    return turn_away(fd, "the run has too many requests open; try again");

  Connection& connection = connections.emplace_back();
  connection.peer = *peer;
  try {
    connection.thread = std::thread([this, &connection, owned = std::move(fd)] {
      serve(owned.get(), connection.peer);
      connection.done = true;
    });
  } catch (const std::system_error&) {
    connections.pop_back();
  }
}

void ControlServer::State::serve(int fd, const Peer& peer) const {
  Channel channel{fd, monotonic_ns() + kPatience, stopping.get()};
  const auto line = channel.receive_line(kMaxRequest);
  if (!line) return;
  const json reply = answer(*line, peer);
  channel.deadline = monotonic_ns() + kPatience;
  channel.send_line(reply);
}

json ControlServer::State::answer(const std::string& line, const Peer& peer) const {
  try {
    const json request = parse_request(line);
    const auto op = request["op"].get<std::string>();
    const auto found = operations.find(op);
    if (found == operations.end()) throw Error("this run does not serve \"" + escaped(op) + "\"");
    if (found->second.access == Access::kOutsideOnly && peer.inside)
      throw Error("\"" + op + "\" works only outside a run; ask the user to do it from another terminal");
    return found->second.handler(request, peer);
  } catch (const json::exception& error) {
    return {{"error", "bad request: " + escaped(error.what())}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}};
  }
}

ControlServer::ControlServer() : state_(std::make_unique<State>()) {}

ControlServer::~ControlServer() { stop(); }

void ControlServer::add(const std::string& op, Access access, Handler handler) {
  state_->operations[op] = {access, std::move(handler)};
}

void ControlServer::start(const std::string& run_directory) {
  state_->stopping.reset(eventfd(0, EFD_CLOEXEC));
  if (!state_->stopping) throw_errno("cannot start the control socket");
  state_->listener = listen_at(run_directory, kControlSocket);
  state_->path = join_path(run_directory, kControlSocket);

  // A thread starts with its maker's name, so this one bears the mark before it has even been scheduled.
  char own_name[16] = {};
  pthread_getname_np(pthread_self(), own_name, sizeof own_name);
  pthread_setname_np(pthread_self(), kSupervisorThread);
  state_->acceptor = std::thread([this] { state_->accept_connections(); });
  pthread_setname_np(pthread_self(), own_name);
}

void ControlServer::stop() {
  if (!state_->acceptor.joinable()) return;
  eventfd_write(state_->stopping.get(), 1);
  unlink(state_->path.c_str());
  state_->acceptor.join();
  state_->listener.reset();
}

json control_request(const std::string& run_directory, const json& request, uint64_t timeout_ns) {
  const std::string run = "run " + escaped(name_of(run_directory));
  const Fd fd = connect_to(run_directory, kControlSocket);
  if (!fd && (errno == ENOENT || errno == ECONNREFUSED)) throw Error(run + " is not live");
  if (!fd) throw_errno("cannot reach " + run);
  require_awake(fd.get(), run);

  const Channel channel{fd.get(), timeout_ns == 0 ? kNever : monotonic_ns() + timeout_ns};
  // A supervisor that turns the request away unread has still left its reason to be read.
  channel.send_line(request);
  json reply = json::parse(channel.receive_line(SIZE_MAX).value_or(""), nullptr, false);
  if (reply.is_discarded()) {
    throw Error(run + (monotonic_ns() >= channel.deadline ? " does not answer; is it suspended?"
                                                          : " ended before it answered"));
  }
  if (reply.is_object() && reply.contains("error") && reply["error"].is_string())
    throw Error(reply["error"].get<std::string>());
  return reply;
}

}  // namespace berm
