#include "launcher/records/audit/stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "launcher/base/control/socket.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr size_t kMaxSubscribers = 16;
constexpr size_t kChunk = 32 * 1024;
constexpr int kPollMs = 50;

void turn_away(const Fd& connection, const std::string& reason) {
  const std::string line = nlohmann::json{{"error", reason}}.dump() + "\n";
  send(connection.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

EventStream::EventStream(const RunRecord& run)
    : run_(run), listener_(listen_at(run.directory, kEventsSocket)) {}

EventStream::~EventStream() {
  unlink(join_path(run_.directory, kEventsSocket).c_str());
  deadline_ = monotonic_ns() + kSecond;
  announce();
  for (Subscriber& subscriber : subscribers_) subscriber.thread.join();
}

void EventStream::announce() {
  const std::lock_guard lock(mutex_);
  ++announcements_;
  changed_.notify_all();
}

void EventStream::accept() {
  Fd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) {
    if (errno != EAGAIN) poll(nullptr, 0, kPollMs);  // out of descriptors, and the listener stays readable
    return;
  }
  const auto peer = peer_of(connection.get());
  if (!peer || peer->inside)
    return turn_away(connection, "events are sent only to the run's user, outside any run");
  subscribers_.remove_if([](Subscriber& subscriber) {
    if (!subscriber.done) return false;
    subscriber.thread.join();
    return true;
  });
  if (subscribers_.size() >= kMaxSubscribers)
    return turn_away(connection, "the run has too many subscribers");

  Subscriber& subscriber = subscribers_.emplace_back();
  try {
    subscriber.thread = std::thread([this, &subscriber, owned = std::move(connection)] {
      try {
        feed(owned.get());
      } catch (const Error&) {
        turn_away(owned, "the audit cannot be read");
      }
      subscriber.done = true;
    });
  } catch (const std::system_error&) {
    subscribers_.pop_back();
  }
}

void EventStream::feed(int connection) {
  AuditReader reader(run_.directory);
  for (uint64_t seen = 0;;) {
    const bool last_round = deadline_ != UINT64_MAX;
    std::string lines;
    while (const auto event = reader.next()) {
      lines.append(event_json(*event, run_)) += '\n';
      if (lines.size() >= kChunk && !send_all(connection, std::exchange(lines, {}))) return;
    }
    if (!send_all(connection, lines) || last_round) return;

    pollfd hang_up{.fd = connection};
    if (poll(&hang_up, 1, 0) > 0) return;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(1), [&] { return announcements_ != seen; });
    seen = announcements_;
  }
}

bool EventStream::send_all(int connection, std::string_view bytes) const {
  while (!bytes.empty() && monotonic_ns() < deadline_) {
    const ssize_t sent = send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(sent);
    pollfd room{.fd = connection, .events = POLLOUT};
    if (sent < 0) poll(&room, 1, kPollMs);
  }
  return bytes.empty();
}

}  // namespace berm
