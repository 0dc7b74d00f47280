#include "shim/conversation.h"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>

#include "policy/engine/raw_syscall.h"
#include "shim/kernel.h"
#include "shim/pause.h"

namespace berm::shim {
namespace {

constexpr uint64_t signal_bit(int number) { return uint64_t{1} << (number - 1); }

// Signals that arrive in the ordinary course of things, and are no reason to give up a wait.
constexpr uint64_t kRoutineSignals = signal_bit(SIGCHLD) | signal_bit(SIGWINCH) | signal_bit(SIGURG) |
                                     signal_bit(SIGPROF) | signal_bit(SIGVTALRM) | signal_bit(SIGIO) |
                                     signal_bit(SIGCONT);

long sleep_on(std::atomic<uint32_t>& word, uint32_t value, long nanoseconds) {
  const timespec limit{0, nanoseconds};
  return raw_syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

void wake_supervisor(Mailbox& mailbox) { raw_syscall(SYS_futex, &mailbox.asleep, FUTEX_WAKE, 1); }

long refuse_alone() {
  static constinit std::atomic<bool> told = false;
  if (!told.exchange(true)) {
    tell_program("berm: refused a call: the supervisor of this run is gone. Stop, and tell the user.\n");
  }
  return -EACCES;
}

}  // namespace

Conversation::~Conversation() {
  if (slot_ != nullptr) slot_->tid.store(0, std::memory_order_release);
}

Slot* Conversation::slot() {
  for (Pause pause(500'000, 128'000'000); slot_ == nullptr && mailbox_.supervisor_lives(); pause.sleep()) {
    const auto tid = static_cast<pid_t>(raw_syscall(SYS_gettid));
    for (int index = 0; index < Mailbox::kSlots; ++index) {
      Slot& candidate = mailbox_.slots[index];
      pid_t owner = 0;
      if (candidate.tid.load(std::memory_order_relaxed) != 0 ||
          !candidate.tid.compare_exchange_strong(owner, tid)) {
        continue;
      }
      candidate.pid = static_cast<pid_t>(raw_syscall(SYS_getpid));
      candidate.first = true;
      candidate.data_size = 0;
      return slot_ = &candidate;
    }
    mailbox_.crowded = true;
    if (mailbox_.asleep.exchange(0) != 0) wake_supervisor(mailbox_);
  }
  return slot_;
}

bool Conversation::append(std::string_view text) {
  if (slot() == nullptr || text.size() > sizeof slot_->data - slot_->data_size) return false;
  if (!text.empty()) memcpy(slot_->data + slot_->data_size, text.data(), text.size());
  slot_->data_size += static_cast<uint32_t>(text.size());
  return true;
}

// Returns whether the supervisor was awake.
bool Conversation::post(Ask question) {
  const uint64_t bit = uint64_t{1} << (slot_ - mailbox_.slots);
  slot_->ask = question;
  slot_->interrupted.store(false, std::memory_order_relaxed);
  slot_->ticket = mailbox_.tickets.fetch_add(1);
  slot_->state.store(Slot::kAsked, std::memory_order_release);
  mailbox_.pending.fetch_or(bit);
  if (mailbox_.asleep.load() == 0 || mailbox_.asleep.exchange(0) == 0) return true;
  wake_supervisor(mailbox_);
  return false;
}

bool Conversation::wait(bool supervisor_was_awake) {
  const auto answered = [this] { return slot_->state.load(std::memory_order_acquire) == Slot::kAnswered; };
  constexpr int kSpins = 2000;
  for (int spin = 0; supervisor_was_awake && mailbox_.spins && spin < kSpins && !answered(); ++spin) {
    relax_processor();
  }
  uint32_t state = Slot::kAsked;
  if (!slot_->state.compare_exchange_strong(state, Slot::kAskedAndAsleep)) return true;
  uint64_t mask = 0;
  raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kRoutineSignals, &mask, sizeof mask);
  while (!answered() && mailbox_.supervisor_lives()) {
    if (sleep_on(slot_->state, Slot::kAskedAndAsleep, 200'000'000) == -EINTR) slot_->interrupted = true;
  }
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  return answered();
}

long Conversation::ask(Ask question) {
  if (slot() == nullptr || !wait(post(question))) return refuse_alone();
  tell_program({slot_->data, slot_->line_size});
  slot_->first = false;
  slot_->data_size = 0;
  return -slot_->error;
}

long Conversation::ask(Ask question, const Action& action) {
  if (slot() == nullptr) return refuse_alone();
  slot_->action = action;
  append(action.target.path);
  append(action.destination.path);
  return ask(question);
}

void Conversation::tell(Ask message, long result) {
  if (slot() == nullptr) return;
  slot_->result = result;
  post(message);
  slot_ = nullptr;
}

}  // namespace berm::shim
