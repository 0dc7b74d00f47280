#include "shim/path_lock.h"

#include <algorithm>

#include "policy/engine/decide.h"
#include "policy/engine/hash.h"
#include "policy/engine/raw_syscall.h"
#include "shim/pause.h"
#include "shim/proc_self.h"

namespace berm::shim {
namespace {

Pause pause_for_move() { return {20'000, 10'000'000}; }

void release(Mailbox::Stripe& stripe) {
  stripe.owner = 0;
  if (stripe.sleepers != 0) raw_syscall(SYS_futex, &stripe.owner, FUTEX_WAKE, 1);
}

uint64_t hash_path(std::string_view path) { return hash_text(path, 0); }

uint64_t bloom_bits(uint64_t hash) {
  return uint64_t{1} << (hash & 63) | uint64_t{1} << (hash >> 6 & 63) | uint64_t{1} << (hash >> 12 & 63);
}

// Calls `visit` with the hash of each directory above the action's paths.
template <typename Visit>
void for_each_above(const Action& action, Visit visit) {
  for (const std::string_view path : {action.target.path, action.destination.path}) {
    for (size_t end = path.find('/', 1); end != std::string_view::npos; end = path.find('/', end + 1)) {
      visit(hash_path({path.data(), end}));
    }
  }
}

}  // namespace

PathLock::PathLock(Mailbox& mailbox, const Action& action) : mailbox_(mailbox) {
  if (!is_recorded(action)) return;
  const auto stripe_of = [&](const Target& end) {
    return &mailbox.stripes[hash_path(end.path) % std::size(mailbox.stripes)];
  };
  Mailbox::Stripe* const first = stripe_of(action.target);
  Mailbox::Stripe* const second = has_destination(action.op) ? stripe_of(action.destination) : first;
  // Always in the same order, so that two renames cannot wait for each other.
  stripes_[0] = std::min(first, second);
  stripes_[1] = std::max(first, second);
  self_ = static_cast<pid_t>(raw_syscall(SYS_gettid));
  moves_ = moves_directory(action);
  moves_ ? lock_for_move(action) : lock_for_change(action);
}

PathLock::~PathLock() {
  if (self_ == 0) return;
  release_paths();
  if (!moves_) return;
  for (auto& name : mailbox_.moving) name = 0;
  release(mailbox_.mover);
}

// A move and a change each announce themselves and then look for the other, so one of them sees it.
void PathLock::lock_for_move(const Action& action) {
  acquire(mailbox_.mover);
  acquire_paths();
  const uint64_t names[] = {hash_path(action.target.path), hash_path(action.destination.path)};
  std::copy_n(names, 2, mailbox_.moving);
  for (const Mailbox::Stripe& stripe : mailbox_.stripes) {
    const auto lies_beneath = [&](uint64_t name) { return (bloom_bits(name) & ~stripe.above) == 0; };
    for (Pause pause = pause_for_move();
         std::any_of(names, names + 2, lies_beneath) && holds_up(stripe.owner);)
      pause.sleep();
  }
}

void PathLock::lock_for_change(const Action& action) {
  uint64_t above = 0;
  for_each_above(action, [&](uint64_t hash) { above |= bloom_bits(hash); });
  for (Pause pause = pause_for_move();; pause.sleep()) {
    acquire_paths();
    stripes_[0]->above = above;
    bool is_moving = false;
    if (mailbox_.mover.owner != 0) {
      for_each_above(action, [&](uint64_t hash) {
        is_moving |= hash == mailbox_.moving[0] || hash == mailbox_.moving[1];
      });
    }
    if (!is_moving || !holds_up(mailbox_.mover.owner)) return;
    release_paths();
  }
}

bool PathLock::holds_up(pid_t owner) const {
  return owner != 0 && owner != self_ && mailbox_.supervisor_lives() && thread_lives(owner);
}

void PathLock::acquire(Mailbox::Stripe& stripe) const {
  Pause pause(1'000'000, 500'000'000);
  for (pid_t owner = 0; !stripe.owner.compare_exchange_strong(owner, self_);) {
    if (owner == self_) continue;
    ++stripe.sleepers;
    const bool ran_out = pause.sleep_on(stripe.owner, owner);
    --stripe.sleepers;
    // Asking /proc about the owner is dear, so that is left until it has had the lock for a whole pause.
    if (!ran_out || stripe.owner != owner || holds_up(owner)) owner = 0;
  }
  stripe.above.store(0, std::memory_order_relaxed);
}

void PathLock::acquire_paths() const {
  acquire(*stripes_[0]);
  if (stripes_[1] != stripes_[0]) acquire(*stripes_[1]);
}

void PathLock::release_paths() const {
  release(*stripes_[0]);
  if (stripes_[1] != stripes_[0]) release(*stripes_[1]);
}

bool PathLock::changed_since(uint64_t changes) const {
  return self_ != 0 && std::max({stripes_[0]->changed_at.load(), stripes_[1]->changed_at.load(),
                                 mailbox_.mover.changed_at.load()}) > changes;
}

void PathLock::note_change() {
  if (self_ == 0) return;
  const uint64_t changes = ++mailbox_.changes;
  for (Mailbox::Stripe* const stripe : stripes_) stripe->changed_at = changes;
  if (moves_) mailbox_.mover.changed_at = changes;
}

}  // namespace berm::shim
