#include "launcher/modes/mailbox/mailbox_server.h"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "launcher/base/processes/process.h"
#include "launcher/gate/admission.h"
#include "launcher/modes/too_deep.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string_view request_text(const Slot& slot) {
  return {slot.data, std::min<size_t>(slot.data_size, sizeof slot.data)};
}

Ruling garbled() { return {EINVAL, "berm: refused a call whose request was damaged in shared memory.\n"}; }

bool has_second_processor() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1;
}

}  // namespace

// The supervisor's side of a slot.
struct MailboxServer::Session : Caller {
  Session(const Slot& its_slot, const std::atomic<bool>& run_ending) : slot(its_slot), ending(run_ending) {}
  ~Session() override { lose_track(); }

  // Of a change whose caller was killed. It may have happened, so what was reserved stays spent.
  void lose_track() {
    if (reservation) reservation->leave_spent();
    if (admission) admission->lose_track();
    end_change();
  }

  void end_change() {
    admission.reset();
    reservation.reset();
  }

  bool gave_up() override { return ending || slot.interrupted || !thread_lives(tid); }

  // False if the slot holds no action, as after a stray write by the program.
  bool take_action() {
    lose_track();
    action = slot.action;
    // These are the supervisor's to say.
    action.target.match = action.destination.match = {};
    action.target.stake = action.destination.stake = Stake::kAtRisk;
    action.exempt = action.waived = action.by_git = false;
    paths = request_text(slot);
    const std::string_view text = paths;
    action.target.path = text.substr(0, action.target.path.size());
    action.destination.path = text.substr(action.target.path.size());
    const auto is_sound = [](const Target& end, bool used) {
      return end.kind <= FileKind::kAnonymous &&
             (!used || end.kind == FileKind::kAnonymous || end.path.starts_with('/'));
    };
    return text.find('\0') == std::string_view::npos && action.op <= Op::kLink &&
           action.makes <= FileKind::kAnonymous && is_sound(action.target, true) &&
           is_sound(action.destination, has_destination(action.op));
  }

  const Slot& slot;
  const std::atomic<bool>& ending;
  std::atomic<bool> serving = false;
  std::string paths;
  Action action;
  std::optional<Reservation> reservation;
  std::optional<Admission> admission;
};

MailboxServer::MailboxServer(Gate& gate, Mailbox& mailbox) : gate_(gate), mailbox_(mailbox) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mailbox.lifeline, &attributes);
  pthread_mutex_lock(&mailbox.lifeline);
  mailbox.spins = has_second_processor();
  for (const Slot& slot : mailbox.slots) sessions_.push_back(std::make_unique<Session>(slot, ending_));
  relay_.emplace([this] { return serve_one(); });
}

MailboxServer::~MailboxServer() {
  ending_ = true;
  mailbox_.asleep = 0;
  raw_syscall(SYS_futex, &mailbox_.asleep, FUTEX_WAKE, 1);
  relay_.reset();
  pthread_mutex_unlock(&mailbox_.lifeline);
}

// False when the run has ended and nothing is left.
bool MailboxServer::wait_for_requests() {
  // Requests come in bursts, and staying awake between them saves each a wake-up of several times its cost.
  constexpr uint64_t kPatience = 40'000;
  const uint64_t deadline = monotonic_ns() + (mailbox_.spins ? kPatience : 0);
  while (mailbox_.pending.load(std::memory_order_relaxed) == 0 && monotonic_ns() < deadline)
    relax_processor();
  while (mailbox_.pending == 0) {
    if (mailbox_.crowded.exchange(false)) free_abandoned_slots();
    mailbox_.asleep = 1;
    if (ending_) return mailbox_.pending != 0;
    if (mailbox_.pending == 0) raw_syscall(SYS_futex, &mailbox_.asleep, FUTEX_WAIT, 1, nullptr);
    mailbox_.asleep = 0;
  }
  return true;
}

void MailboxServer::collect() {
  for (uint64_t bits = mailbox_.pending.exchange(0); bits != 0; bits &= bits - 1) {
    queue_.push_back(std::countr_zero(bits));
  }
  std::stable_sort(queue_.begin(), queue_.end(),
                   [this](int a, int b) { return mailbox_.slots[a].ticket > mailbox_.slots[b].ticket; });
}

void MailboxServer::free_abandoned_slots() {
  for (int index = 0; index < Mailbox::kSlots; ++index) {
    Slot& slot = mailbox_.slots[index];
    pid_t owner = slot.tid;
    if (owner == 0 || sessions_[index]->serving || thread_lives(owner)) continue;
    if ((mailbox_.pending & uint64_t{1} << index) == 0) slot.tid.compare_exchange_strong(owner, 0);
  }
}

bool MailboxServer::serve_one() {
  while (queue_.empty()) {
    if (!wait_for_requests()) return false;
    collect();
  }
  Slot& slot = mailbox_.slots[queue_.back()];
  Session& session = *sessions_[queue_.back()];
  queue_.pop_back();
  // Another thread may have served this session last; the exchange takes over what that one wrote.
  session.serving.exchange(true);
  if (slot.first) {
    session.pid = slot.pid;
    session.tid = slot.tid;
    session.process.reset();
    session.lose_track();
  }
  const bool awaited = slot.ask != Ask::kFinish && slot.ask != Ask::kSpawned;
  const Ruling ruling = Gate::shielded([&] { return answer(slot, session); });
  slot.error = ruling.error;
  slot.line_size = static_cast<uint32_t>(ruling.line.copy(slot.data, sizeof slot.data));
  session.serving = false;
  if (!awaited) {
    slot.tid.store(0, std::memory_order_release);
  } else if (slot.state.exchange(Slot::kAnswered) == Slot::kAskedAndAsleep) {
    raw_syscall(SYS_futex, &slot.state, FUTEX_WAKE, 1);
  }
  return true;
}

Ruling MailboxServer::answer(Slot& slot, Session& session) {
  switch (slot.ask) {
    case Ask::kFinish:
      if (session.reservation) session.reservation->settle(slot.result >= 0);
      if (session.admission) session.admission->finish(slot.result < 0 ? static_cast<int>(-slot.result) : 0);
      session.end_change();
      return {};
    case Ask::kExec:
      return answer_exec(slot, session);
    case Ask::kSpawned:
      gate_.spawned(session, static_cast<pid_t>(slot.result));
      return {};
    case Ask::kExiting:
      gate_.exiting(session, static_cast<int>(slot.result));
      return {};
    case Ask::kTooDeep:
      return refuse_too_deep(gate_, session);
    case Ask::kConnect: {
      Connect connect{.caller = session, .socket_type = static_cast<int>(slot.result)};
      connect.address_length = static_cast<socklen_t>(
          request_text(slot).copy(reinterpret_cast<char*>(&connect.address), sizeof connect.address));
      Ruling ruling = gate_.connect(connect);
      slot.diversion = connect.address;
      slot.diversion_length = connect.diverted ? connect.address_length : 0;
      return ruling;
    }
    case Ask::kChange:
      return answer_change(slot, session);
    case Ask::kProbe:
      return session.take_action() ? gate_.probe(session.action, session) : garbled();
    case Ask::kRead:
      return session.take_action() ? gate_.read(session.action, session) : garbled();
  }
  return garbled();
}

Ruling MailboxServer::answer_change(Slot& slot, Session& session) {
  if (!session.take_action()) return garbled();
  Action& action = session.action;
  if (const uint32_t undos = gate_.ledger().undos(); action.undos != undos) {
    mailbox_.undos = undos;
    return {.error = kStartOver};
  }
  gate_.annotate(action, session);
  const Image& image = gate_.rules().image;
  Reservation& reservation = session.reservation.emplace(image, gate_.ledger(), action);
  Ruling ruling = gate_.reserve(reservation, action, session, static_cast<int>(slot.result));
  const bool is_admitted = ruling.error == 0 && needs_admission(image, action);
  if (is_admitted) {
    session.admission.emplace(gate_, action, session).change.appends = slot.appends;
    ruling = session.admission->admit(reservation.delay_ns());
  }
  if (!is_admitted || ruling.error != 0) session.end_change();
  slot.admitted = is_admitted;
  return ruling;
}

Ruling MailboxServer::answer_exec(const Slot& slot, Session& session) {
  std::vector<std::string> words = split(request_text(slot), '\0');
  words.pop_back();
  constexpr size_t kBeforeArguments = 2;
  if (words.size() < kBeforeArguments + slot.argument_count) return garbled();
  const auto arguments = std::make_move_iterator(words.begin() + kBeforeArguments);
  Exec exec{.caller = session,
            .path = words[0],
            .real_path = words[0].starts_with('/') ? real_path(words[0]) : words[0],
            .argv = {arguments, arguments + slot.argument_count},
            .environment = Variables(
                Variables::Entries(arguments + slot.argument_count, std::make_move_iterator(words.end()))),
            .known_directory = words[1],
            .complete = slot.complete,
            .spawns = slot.spawns};
  return start_program(exec, slot.linkage);
}

Ruling MailboxServer::start_program(Exec& exec, Linkage linkage) {
  exec.covered = linkage == Linkage::kNative;
  if (!exec.covered) exec.flag = RuleKey::kNotCovered;
  Ruling ruling = gate_.exec(exec);
  if (ruling.error != 0 || linkage == Linkage::kNative) return ruling;
  const std::lock_guard lock(warned_mutex_);
  if (warned_.insert(exec.real_path).second) {
    ruling.line =
        "berm: warning: " + escaped(exec.path) +
        (linkage == Linkage::kStatic ? " is a static program" : " does not use this system's libc") +
        ", so it is not covered in preload mode; --mode sealed covers it.\n";
  }
  return ruling;
}

}  // namespace berm
