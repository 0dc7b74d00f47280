#include "shim/path_lock.h"

#include <algorithm>
#include <ctime>

#include "policy/engine/hash.h"
#include "policy/engine/raw_syscall.h"
#include "shim/proc_self.h"

namespace berm::shim {
namespace {

void acquire(const Mailbox& mailbox, Mailbox::Stripe& stripe, pid_t self) {
  constexpr long kLongestPause = 10'000'000;
  timespec pause{0, 20'000};
  for (pid_t owner = 0; !stripe.owner.compare_exchange_strong(owner, self);) {
    if (owner == self || !mailbox.supervisor_lives() || !thread_lives(owner)) continue;
    raw_syscall(SYS_nanosleep, &pause, nullptr);
    pause.tv_nsec = std::min(pause.tv_nsec * 2, kLongestPause);
    owner = 0;
  }
}

}  // namespace

PathLock::PathLock(Mailbox& mailbox, const Action& action) : mailbox_(mailbox) {
  if (!is_recorded(action)) return;
  const auto stripe_of = [&](const Target& end) {
    return &mailbox.stripes[hash_text(end.path, 0) % std::size(mailbox.stripes)];
  };
  Mailbox::Stripe* const first = stripe_of(action.target);
  Mailbox::Stripe* const second = has_destination(action.op) ? stripe_of(action.destination) : first;
  // Always in the same order, so that two renames cannot wait for each other.
  stripes_[0] = std::min(first, second);
  if (first != second) stripes_[1] = std::max(first, second);
  const auto self = static_cast<pid_t>(raw_syscall(SYS_gettid));
  for (Mailbox::Stripe* const stripe : stripes_) {
    if (stripe != nullptr) acquire(mailbox, *stripe, self);
  }
}

PathLock::~PathLock() {
  for (Mailbox::Stripe* const stripe : stripes_) {
    if (stripe != nullptr) stripe->owner.store(0, std::memory_order_release);
  }
}

bool PathLock::changed_since(uint64_t changes) const {
  return std::any_of(std::begin(stripes_), std::end(stripes_), [&](const Mailbox::Stripe* stripe) {
    return stripe != nullptr && stripe->changed_at > changes;
  });
}

void PathLock::note_change() {
  const uint64_t changes = ++mailbox_.changes;
  for (Mailbox::Stripe* const stripe : stripes_) {
    if (stripe != nullptr) stripe->changed_at = changes;
  }
}

}  // namespace berm::shim
