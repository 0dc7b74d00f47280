#pragma once

// What the bill and the books both speak of. Internal to accounts.cc.

#include "policy/engine/decide.h"
#include "policy/engine/hash.h"

namespace berm::accounts {

inline bool is_directory(const Target& end) { return end.kind == FileKind::kDirectory; }

// One counted end of an action, with what the ledger knows of its path.
class End {
 public:
  End(const Target& end, LedgerEntry* entry) : target(end), entry_(entry) {}

  explicit operator bool() const { return entry_ != nullptr; }
  LedgerEntry& entry() const { return *entry_; }

  Occupant occupant() const {
    if (!target.exists()) return Occupant::kVacant;
    // What stands where the run left nothing came from outside.
    const Occupant recorded = entry_->occupant;
    return recorded == Occupant::kVacant ? Occupant::kOriginal : recorded;
  }

  bool existed_before() const {
    return occupant() == Occupant::kOriginal || (entry_->marks & LedgerEntry::kExistedBefore) != 0;
  }

  // Whether the path's charge comes back when its file goes.
  bool refundable() const {
    return (occupant() == Occupant::kMade || occupant() == Occupant::kLinked) && !existed_before();
  }

  bool has_origin() const { return occupant() == Occupant::kMoved || occupant() == Occupant::kLinked; }

  bool is_lenient() const { return target.match.path_class == PathClass::kLenient; }

  bool is_own_work() const {
    return occupant() == Occupant::kMade || (entry_->marks & LedgerEntry::kEdited) != 0;
  }

  const Target& target;

 private:
  LedgerEntry* entry_;
};

// A budget of files other than the run's own.
struct Scope {
  uint64_t key;  // 0 if it does not apply
  uint64_t limit;
  Reason reason;

  Budget budget() const {
    return reason == Reason::kMaxFilesPerProcess ? Budget::kFilesPerProcess : Budget::kFilesPerCommand;
  }
};

struct Scopes {
  Scopes(const Limits& limits, const Action& action)
      : all{make(action.process, limits.max_files_per_process, Reason::kMaxFilesPerProcess),
            make(action.command, limits.max_files_per_command, Reason::kMaxFilesPerCommand)} {}

  static Scope make(uint64_t who, uint64_t limit, Reason reason) {
    return {who == 0 || limit == kUnlimited ? 0 : mix(who, static_cast<uint64_t>(reason)), limit, reason};
  }

  Scope all[2];
};

}  // namespace berm::accounts
