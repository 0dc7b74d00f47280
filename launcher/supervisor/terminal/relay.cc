#include "launcher/supervisor/terminal/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm::terminal {
namespace {

constexpr int kTickMs = 40;
constexpr size_t kChunk = 1 << 14;

// False if the other end has gone.
bool write_some(int fd, std::string& bytes) {
  if (bytes.empty()) return true;
  const ssize_t count = write(fd, bytes.data(), bytes.size());
  if (count > 0) bytes.erase(0, count);
  return count >= 0 || errno == EAGAIN || errno == EINTR;
}

short events(bool reads, bool writes) {
  return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
}

}  // namespace

Relay::Relay(Controls& controls, Switchboard::Options options)
    : session_(real_),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      master_(session_.take_master()),
      board_(controls, std::move(options), size_of(real_.fd())) {
  if (!wake_) throw_errno("cannot relay the terminal");
}

void Relay::start() {
  if (real_.is_same_as(STDERR_FILENO)) {
    own_stderr_.reset(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    if (own_stderr_) dup2(session_.slave(), STDERR_FILENO);
  }
  look_at_terminal();
  thread_ = std::thread([this] { relay(); });
}

void Relay::wake() const { eventfd_write(wake_.get(), 1); }

void Relay::look_at_terminal() {
  const std::lock_guard lock(mutex_);
  stepped_back_ = false;
  follow_foreground();
  wake();
}

void Relay::follow_foreground() {
  if (stepped_back_ || ending_) return;
  if (!real_.is_in_foreground()) {
    board_.step_back();
    real_.give_back();
    return;
  }
  real_.take();
  board_.resize(size_of(real_.fd()));
  board_.step_in();
  size_is_stale_ = true;
  follow_size();
}

// The program learns of a new size when it has the screen again. It would draw for sizes that have passed,
// and the signal would interrupt the call that is being held.
void Relay::follow_size() {
  if (!size_is_stale_ || board_.shows_panel()) return;
  size_is_stale_ = false;
  copy_size(real_.fd(), master_.get());
}

// Closing the master hangs the program's terminal up in turn.
void Relay::hang_up() {
  master_.reset();
  board_.to_terminal.clear();
}

void Relay::read_terminal() {
  char bytes[kChunk];
  const ssize_t count = read(real_.fd(), bytes, sizeof bytes);
  if (count > 0) {
    board_.from_terminal({bytes, static_cast<size_t>(count)}, monotonic_ns());
  } else if (count < 0 && errno == EIO) {
    follow_foreground();  // which berm has lost, unless the terminal has hung up
  }
}

bool Relay::read_program() {
  char bytes[kChunk];
  const ssize_t count = read(master_.get(), bytes, sizeof bytes);
  if (count > 0) board_.from_program({bytes, static_cast<size_t>(count)});
  return count > 0;
}

void Relay::write_both() {
  if (!write_some(master_.get(), board_.to_program)) board_.to_program.clear();
  if (board_.to_terminal.empty()) return;
  real_.set_farewell(board_.farewell());
  if (!write_some(real_.fd(), board_.to_terminal)) hang_up();
}

void Relay::relay() {
  // Past this much, a paste waits for the program. Below it, the panel's key works though the program is
  // stuck.
  constexpr size_t kMostUnread = 1 << 20;
  std::unique_lock lock(mutex_);
  uint64_t next_update = 0;
  while (!ending_ && master_) {
    const bool reads =
        reads_ && real_.is_taken() && (board_.to_program.size() < kMostUnread || board_.shows_panel());
    pollfd watched[] = {{real_.fd(), events(reads, !board_.to_terminal.empty()), 0},
                        {master_.get(), events(board_.has_room_for_output(), !board_.to_program.empty()), 0},
                        {wake_.get(), POLLIN, 0}};
    // A shell's `fg` sends no signal to a job that is running.
    const bool ticks = board_.needs_updates() || !real_.is_taken();
    lock.unlock();
    poll(watched, 3, ticks ? kTickMs : -1);
    lock.lock();
    if ((watched[0].revents & (POLLHUP | POLLERR)) != 0) return hang_up();
    if ((watched[0].revents & POLLIN) != 0 && reads_ && real_.is_taken()) read_terminal();
    if ((watched[1].revents & POLLIN) != 0) read_program();
    eventfd_t wakes = 0;
    const uint64_t now = monotonic_ns();
    if ((watched[2].revents != 0 && eventfd_read(wake_.get(), &wakes) == 0) ||
        (ticks && now >= next_update)) {
      if (!real_.is_taken()) follow_foreground();
      board_.update(now);
      next_update = now + kTickMs * kMillisecond;
    }
    write_both();
    follow_size();
  }
}

// A read of the master waits for what the kernel still has on its way there, so EAGAIN means that this was
// all. A process that outlives the program could keep writing, so more than a pty holds is not waited for.
void Relay::drain() {
  constexpr int kMostChunks = 64;
  for (int chunk = 0; chunk < kMostChunks && master_ && read_program(); ++chunk) {
  }
  board_.step_back();
  if (ending_) board_.flush();
  while (master_ && !board_.to_terminal.empty()) {
    pollfd watched{real_.fd(), POLLOUT, 0};
    poll(&watched, 1, -1);
    write_both();
  }
  // The shell would take the reply for typing.
  pollfd watched{real_.fd(), POLLIN, 0};
  if (master_ && real_.is_taken() && board_.awaits_reply() && poll(&watched, 1, 200) > 0) read_terminal();
  real_.give_back();
}

void Relay::step_back() {
  const std::lock_guard lock(mutex_);
  stepped_back_ = true;
  drain();
}

void Relay::program_ended() {
  session_.dismiss_keeper();
  const std::lock_guard lock(mutex_);
  reads_ = false;
  wake();
}

void Relay::finish() {
  if (!thread_.joinable()) return;
  if (own_stderr_) dup2(own_stderr_.get(), STDERR_FILENO);
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wake();
  thread_.join();
  drain();
}

}  // namespace berm::terminal
