#pragma once

// The one decision that the shim and the broker share. Signal-safe.
//
//   classify(image, action);
//   verdict = decide(image, ledger, action, now);   reserves what the action will cost
//   …the call…
//   settle(image, ledger, action, verdict, …);      keeps or returns it

#include <cstdint>

#include "policy/engine/action.h"
#include "policy/engine/image.h"
#include "policy/engine/ledger.h"

namespace berm {

enum class Reason : uint8_t {
  kAllowed,
  kPath,          // by the target's class
  kExisting,      // filesystem.existing: keep
  kCrossesClass,  // EXDEV, which makes programs fall back to copying
  kFileSize,
  kMaxFiles,
  kMaxFilesPerProcess,
  kMaxFilesPerCommand,
  kMaxDeletes,
  kMaxWrites,
  kRate,
  kLedgerFull,
};

constexpr bool is_budget(Reason reason) {
  return reason >= Reason::kMaxFiles && reason <= Reason::kMaxWrites;
}

int errno_for(Reason reason);

struct Verdict {
  Reason reason = Reason::kAllowed;
  bool on_destination = false;  // which end was refused
  uint64_t delay_ns = 0;        // how long a rate makes the caller wait

  // What decide() reserved, for settle().
  struct Reservation {
    Charge* charge;
    Counter* counter;
  };
  static constexpr int kMaxReservations = 16;
  Reservation reservations[kMaxReservations];
  uint8_t reserved = 0;
  bool took_write = false;
  bool took_pace = false;
  bool follows_source = false;  // a renamed file keeps the charge of the path it had
  bool carries_charge = false;  // a renamed new file takes its charge along
  uint16_t epoch = 0;
  LedgerEntry* target = nullptr;
  LedgerEntry* destination = nullptr;

  bool allowed() const { return reason == Reason::kAllowed; }
};

// Fills in the class of each end.
void classify(const Image& image, Action& action);

// What the classes alone say: kAllowed, kPath or kCrossesClass. It spends nothing.
Verdict check_paths(const Action& action);

// For access(2): whether the class or filesystem.existing would refuse the read or write. `ledger` may be
// null if the caller has none; the answer then errs toward yes.
bool would_refuse(const Image& image, Ledger* ledger, const Action& action);

// Whether the action gives a directory another name.
bool moves_directory(const Action& action);

// Whether the supervisor must see the action before it happens: it is recorded, or it moves a directory to
// where other rules hold.
bool needs_admission(const Image& image, const Action& action);

// `now` is CLOCK_MONOTONIC in nanoseconds. A refusal reserves nothing.
Verdict decide(const Image& image, Ledger& ledger, const Action& action, uint64_t now);

// Must follow every allowed verdict.
void settle(const Image& image, Ledger& ledger, const Action& action, const Verdict& verdict, bool succeeded);

// Whether the file was made in this run, under a name that was free before it.
bool made_in_run(Ledger& ledger, const Target& target);

// Tells the ledger that a guarded file moved along with a renamed directory.
void carry(Ledger& ledger, std::string_view from, std::string_view to);

}  // namespace berm
