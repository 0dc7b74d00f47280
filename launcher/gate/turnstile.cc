#include "launcher/gate/turnstile.h"

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

constexpr std::chrono::milliseconds kPoll{20};

}  // namespace

Turnstile::Closure::Closure(Turnstile& turnstile) : turnstile_(turnstile) {
  const std::lock_guard lock(turnstile_.mutex_);
  ++turnstile_.closures_;
}

Turnstile::Closure::~Closure() {
  const std::lock_guard lock(turnstile_.mutex_);
  --turnstile_.closures_;
  turnstile_.changed_.notify_all();
}

bool Turnstile::Closure::drain(uint64_t patience_ns) {
  // In preload mode a caller that was killed never reports its outcome, but one that exited may have a
  // report on its way.
  constexpr std::chrono::milliseconds kLastWord{250};
  const uint64_t deadline = monotonic_ns() + patience_ns;
  auto& passed = turnstile_.passed_;
  std::unique_lock lock(turnstile_.mutex_);
  while (!turnstile_.changed_.wait_for(lock, kLastWord, [&] { return passed.empty(); })) {
    std::erase_if(passed, [](const auto& each) { return !thread_lives(each.second); });
    if (monotonic_ns() >= deadline) break;
  }
  return passed.empty();
}

int Turnstile::wait(Caller& caller) {
  if (closures_ == 0) return 0;
  Relay::about_to_block();
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, kPoll, [this] { return closures_ == 0; })) return 0;
    }
    if (caller.gave_up()) return EINTR;
  }
}

int Turnstile::wait(const Action& action, Caller& caller) {
  if (const int error = wait(caller); error != 0) return error;
  return action.undos == ledger_.undos() ? 0 : kStartOver;
}

std::optional<Refusal> Turnstile::review(Change& change) {
  for (;;) {
    if (const int error = wait(change.action, change.caller); error != 0) return Refusal{.error = error};
    const std::lock_guard lock(mutex_);
    if (closures_ != 0 || change.action.undos != ledger_.undos()) continue;
    passed_.emplace(change.id, change.caller.tid);
    return std::nullopt;
  }
}

void Turnstile::finished(const Change& change, const Event& /*event*/) {
  const std::lock_guard lock(mutex_);
  if (passed_.erase(change.id) != 0 && closures_ != 0) changed_.notify_all();
}

}  // namespace berm
