#pragma once

#include <atomic>
#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include "launcher/base/events/event_bus.h"
#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/mends.h"
#include "launcher/gate/probes.h"
#include "launcher/gate/request.h"
#include "launcher/gate/reservation.h"
#include "launcher/gate/rulebook.h"
#include "launcher/gate/turnstile.h"
#include "launcher/gate/wording.h"

namespace berm {

// The one way that every request takes, in both modes: it finds out who is calling, consults the guards, asks
// a person, words refusals and publishes events. Any thread that serves calls. For a change the order is
//
//   annotate, reserve, an Admission, the call itself.
class Gate {
 public:
  struct Options {
    bool observes = false;    // --observe
    uint64_t started_ns = 0;  // of the run, since 1970
    std::string run;          // its id
  };

  Gate(Rulebook& rulebook, Ledger& ledger, ProcessTable& processes, EventBus& events, Options options);

  // Before the first request. Guards are consulted in the order in which they were added.
  void add(Guard& guard) { guards_.push_back(&guard); }
  void set_approver(Approver& approver) { approver_ = &approver; }

  PathRules rules() const { return rulebook_.current(); }
  Ledger& ledger() const { return ledger_; }
  Turnstile& turnstile() { return turnstile_; }
  bool observes() const { return options_.observes; }

  // Classifies the action by the rules in force, and lets the guards add to it.
  void annotate(Action& action, Caller& caller);
  // Waits for an undo that is under way, or that is due because a command has ended. See Turnstile::wait().
  int await_undo(const Action& action, Caller& caller);
  // For what the engine refused. With no error in the ruling, `action` has been waived: decide it again.
  Ruling appeal(Action& action, const Verdict& verdict, Caller& caller);
  // Fills `reservation`, which was made for `action`. A call that the kernel would fail with `foregone_error`
  // gets that in place of a refusal.
  Ruling reserve(Reservation& reservation, Action& action, Caller& caller, int foregone_error = 0);

  // For access(2). It publishes nothing.
  Ruling probe(Action& action, Caller& caller);

  // These decide and publish in one step.
  Ruling read(Action& action, Caller& caller);
  Ruling exec(Exec& exec);
  Ruling connect(Connect& connect);

  // An exec with `spawns` made this child.
  void spawned(const Caller& caller, pid_t child) { processes_.note_spawned(caller.tid, child); }
  // The caller's process is about to exit. It is reported only if a guard needs it.
  void exiting(const Caller& caller, int status) { processes_.note_exit_code(caller.pid, status & 0xff); }

  // Publishes and words a refusal of something that is not an Action, such as a system call. Under
  // --observe the ruling has no error unless the refusal is firm.
  Ruling refuse(Event event, const Refusal& refusal) { return conclude(event, completed(refusal, event)); }
  // The same, unless a person approves.
  Ruling refuse_or_ask(Event event, const Refusal& refusal, Caller& caller) {
    return contest(event, {refusal, event, caller});
  }

  // A command has ended, or with none the program has. Returns the lines of the probes that may be why it
  // failed, which are refusals from now on.
  std::string settle_probes(std::optional<uint64_t> command, bool failed);

  // The same, but a refusal with `ask` is put to a person. One that stands is left in `event`.
  Ruling contest(Event& event, const Refusal& refusal, Caller& caller) {
    identify(caller);
    return contest(event, {refusal, event, caller});
  }

  // The words and the mend for what the engine has refused, or would.
  Refusal refusal_of(const Action& action, const Verdict& verdict, Caller& caller);

  // An event with the caller's pid, program and command filled in.
  Event event_for(Caller& caller, Act act);

  // For something other than an Action that has been let through.
  void publish(Event& event) { events_.publish(event); }

  // Runs `decide`. If that throws, berm could not decide, so the call is refused with the reason.
  template <typename Decide>
  static Ruling shielded(Decide decide) {
    try {
      return decide();
    } catch (const std::exception& failure) {
      return {EACCES, std::string("berm: refused a call that it could not decide: ") + failure.what() + "\n"};
    }
  }

 private:
  friend class Admission;

  struct Subject {
    const Action* action = nullptr;
    Exec* exec = nullptr;
    const Connect* connect = nullptr;
  };

  const ProcessFacts& identify(Caller& caller);
  Event event_for(const Action& action, Caller& caller);

  Refusal completed(Refusal refusal, const Event& event) const;
  // These two publish a refusal and leave it in `event`, unless a person or --observe sets it aside.
  Ruling conclude(Event& event, const Refusal& refusal);
  Ruling contest(Event& event, const Approver::Question& question);

  template <typename Request>
  Ruling review(Request& request, Event& event, const Subject& subject);
  Ruling review_change(Change& change, Event& event);
  void note_crossing(const Action& action);
  Ruling review_exec(Exec& exec);
  Ruling pace(Event& event, Op op, Caller& caller);
  Ruling wait_out(Event& event, Op op, Caller& caller, uint64_t delay_ns);

  Rulebook& rulebook_;
  Ledger& ledger_;
  ProcessTable& processes_;
  EventBus& events_;
  const Options options_;
  const std::vector<std::pair<uint64_t, uint64_t>> inherited_;  // by device and inode
  std::vector<Guard*> guards_;
  Approver* approver_ = nullptr;
  Turnstile turnstile_{ledger_};
  RepeatFilter repeats_;
  Mender mender_{processes_};
  PendingProbes probes_;
  std::atomic<uint64_t> changes_ = 0;
};

// Sleeps on a caller's behalf. False if it gave up first.
bool wait_for_caller(Caller& caller, uint64_t nanoseconds);

}  // namespace berm
