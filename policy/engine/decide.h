#pragma once

// The one decision of both modes. Signal-safe, since the shim uses the parts that need no ledger.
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
  kMaxAtRisk,
  kHistory,  // a file of git's object store, which alone passes budget.max_at_risk
  kMaxWrites,
  kRate,
  kLedgerFull,
};

constexpr bool is_budget(Reason reason) {
  return reason >= Reason::kMaxFiles && reason <= Reason::kMaxWrites;
}

struct Verdict {
  Reason reason = Reason::kAllowed;
  bool on_destination = false;  // which end was refused
  bool foreseen = false;        // the change itself fits its budget, but its job will not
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

// Whether the class or the price of a classified change may depend on what only the supervisor knows.
bool needs_annotation(const Image& image, const Action& action);

// Whether the action gives a directory another name.
bool moves_directory(const Action& action);

// Whether the supervisor must see the action before it happens: it is recorded, or it moves a directory to
// where other rules hold.
bool needs_admission(const Image& image, const Action& action);

// `now` is CLOCK_MONOTONIC in nanoseconds. A refusal reserves nothing.
Verdict decide(const Image& image, Ledger& ledger, const Action& action, uint64_t now);

// Must follow every allowed verdict.
void settle(const Image& image, Ledger& ledger, const Action& action, const Verdict& verdict, bool succeeded);

// Whether the file was made in this turn, under a name that was free before it. A run without turns is one.
bool made_in_run(Ledger& ledger, const Target& target);

// Whether the file's present content was written in this turn, so that losing it takes nothing older.
bool is_own_work(Ledger& ledger, std::string_view path);

// Whether git made the file in this turn, free of charge and under a name that was free before it.
bool made_by_git(Ledger& ledger, std::string_view path);

// Tells the ledger that a counted file moved along with a renamed directory.
void carry(Ledger& ledger, std::string_view from, std::string_view to);

// What the calls that have succeeded so far did to one path. The default is a path that they left alone.
struct PathAccount {
  struct Paid {
    bool file = false;
    bool deletion = false;
    bool risk = false;

    bool operator==(const Paid&) const = default;
  };

  uint16_t turn = 0;
  uint16_t epoch = 0;
  Occupant occupant = Occupant::kOriginal;
  uint8_t marks = 0;
  uint32_t origin = 0;
  Paid paid;
  Paid paid_at_origin;  // of a file that was renamed or linked

  bool operator==(const PathAccount&) const = default;
};

// A call that is decided but not settled does not show, so this may be asked while a change is reviewed.
PathAccount account_of(Ledger& ledger, std::string_view path);

// Tells the ledger that undo has put a path back as it was when `account` was taken, or by default as it was
// before the turn, and returns what was charged since. No change to the path may be in flight.
void put_back(Ledger& ledger, std::string_view path, const PathAccount& account = {});

}  // namespace berm
