#include "policy/engine/accounts.h"

#include "policy/engine/hash.h"
#include "policy/engine/matcher.h"

namespace berm {
namespace {

bool is_guarded(const Target& end) { return end.match.path_class == PathClass::kGuarded; }
bool is_directory(const Target& end) { return end.kind == FileKind::kDirectory; }

// One guarded end of an action, with what the ledger knows of its path.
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

  const Target& target;

 private:
  LedgerEntry* entry_;
};

// A budget of files other than the run's own.
struct Scope {
  uint64_t key;  // 0 if it does not apply
  uint64_t limit;
  Reason reason;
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

// Works out and reserves the cost of a change. After the first refusal, every step does nothing.
class Bill {
 public:
  Bill(const Image& image, Ledger& ledger, const Action& action, Verdict& verdict)
      : image_(image), ledger_(ledger), action_(action), verdict_(verdict), scopes_(image.limits, action) {}

  void add_up(const End& target, const End& destination) {
    switch (action_.op) {
      case Op::kCreate:
        if (action_.makes != FileKind::kDirectory) arrive(target);
        break;
      case Op::kDelete:
        remove(target);
        break;
      case Op::kRename:
        rename(target, destination);
        break;
      case Op::kExchange:
        touch(target.entry());
        touch(destination.entry());
        break;
      case Op::kLink:
        // Under an uncounted name the file can change unseen, so it is paid for now.
        destination ? arrive(destination) : modify(target);
        break;
      default:
        modify(target);
    }
  }

  // Whether the change counts toward max_writes and rate.changes.
  bool counts() const { return counts_; }

  uint64_t limit(uint64_t configured) const {
    return action_.waived ? kUnlimited : ledger_.with_grants(configured);
  }

 private:
  bool is_free_temp(const End& end) const {
    const size_t slash = end.target.path.rfind('/') + 1;
    const std::string_view name(end.target.path.data() + slash, end.target.path.size() - slash);
    return !end.existed_before() && name_matches(image_, kTempRoot, name);
  }

  LedgerEntry& origin_of(const End& end) { return ledger_.at(end.entry().origin); }

  void reserve(Charge& charge, Counter& counter, uint64_t most, Reason reason) {
    if (!verdict_.allowed()) return;
    if (charge.reserve(counter, verdict_.epoch, most)) {
      verdict_.reservations[verdict_.reserved++] = {&charge, &counter};
    } else {
      verdict_.reason = reason;
    }
  }

  // Charges a path as one file. Where `paid_by` holds a charge, that one moves over once the call is made.
  void touch(LedgerEntry& entry, const LedgerEntry* paid_by = nullptr) {
    counts_ = true;
    verdict_.carries_charge |= paid_by != nullptr;
    const auto has_paid = [&](const LedgerEntry* payer) {
      return payer != nullptr && payer->charges.file.held(verdict_.epoch);
    };
    if (!has_paid(paid_by))
      reserve(entry.charges.file, ledger_.files, limit(image_.limits.max_files), Reason::kMaxFiles);
    for (const Scope& scope : scopes_.all) {
      if (scope.key == 0 || !verdict_.allowed()) continue;
      LedgerEntry* const total = ledger_.entry(scope.key);
      LedgerEntry* const share = ledger_.entry(mix(scope.key, entry.key));
      if (total == nullptr || share == nullptr) {
        verdict_.reason = Reason::kLedgerFull;
      } else if (paid_by == nullptr || !has_paid(ledger_.find(mix(scope.key, paid_by->key)))) {
        reserve(share->charges.file, total->counter, limit(scope.limit), scope.reason);
      }
    }
  }

  void charge_deletion(LedgerEntry& entry) {
    reserve(entry.charges.deletion, ledger_.deletes, limit(image_.limits.max_deletes), Reason::kMaxDeletes);
    touch(entry);
  }

  void modify(const End& end) {
    if (is_directory(end.target)) return;
    if (end.has_origin()) touch(origin_of(end));
    if (end.occupant() != Occupant::kMoved && !is_free_temp(end)) touch(end.entry());
  }

  // A renamed file that is lost counts as deleted from where it stood, unless that path was made again.
  void lose_moved(const End& end) {
    if (end.occupant() != Occupant::kMoved) return;
    LedgerEntry& origin = origin_of(end);
    origin.occupant == Occupant::kVacant ? charge_deletion(origin) : touch(origin);
  }

  void remove(const End& end) {
    if (is_directory(end.target)) return;
    lose_moved(end);
    if (end.existed_before()) charge_deletion(end.entry());
    counts_ = counts_ || !is_free_temp(end);
  }

  // A new file comes to stand at the path.
  void arrive(const End& end, const LedgerEntry* paid_by = nullptr) {
    lose_moved(end);
    if (!is_free_temp(end)) touch(end.entry(), paid_by);
  }

  void rename(const End& source, const End& destination) {
    if (is_directory(action_.target)) {
      // Across classes, the supervisor charges each file beneath.
      if (source && destination && source.occupant() != Occupant::kMade) touch(source.entry());
    } else if (!destination) {
      remove(source);
    } else if (!source) {
      arrive(destination);
    } else if (source.refundable()) {
      arrive(destination, &source.entry());
    } else {
      move_older_file(source, destination);
    }
  }

  // The charge stays with the path that the file had, and covers it under its new name. One file at a time
  // may ride on a path's charge, or a loop could make any number for the price of one.
  void move_older_file(const End& source, const End& destination) {
    const bool moved_before = source.occupant() == Occupant::kMoved;
    touch(moved_before ? origin_of(source) : source.entry());
    if (moved_before && source.existed_before()) charge_deletion(source.entry());
    verdict_.follows_source = moved_before || (source.entry().marks & LedgerEntry::kFollowed) == 0;
    if (!verdict_.follows_source || destination.existed_before()) {
      arrive(destination);
    } else {
      lose_moved(destination);
    }
  }

  const Image& image_;
  Ledger& ledger_;
  const Action& action_;
  Verdict& verdict_;
  Scopes scopes_;
  bool counts_ = false;
};

// Records what a change that happened did to its paths, and makes the refunds.
class Books {
 public:
  Books(const Image& image, Ledger& ledger, const Action& action)
      : ledger_(ledger), action_(action), scopes_(image.limits, action) {}

  void record(const End& target, const End& destination, const Verdict& verdict) {
    if (verdict.carries_charge) carry_charge(target.entry(), destination.entry(), verdict.epoch);
    if (action_.op == Op::kCreate) occupy(target, made());
    if (action_.op == Op::kDelete) lose(target);
    if (action_.op == Op::kLink && destination) link(target, destination);
    if (action_.op == Op::kRename) rename(target, destination, verdict.follows_source);
    if (action_.op == Op::kExchange && target && !(target.refundable() && destination.refundable())) {
      occupy(target, Occupant::kOriginal);
      occupy(destination, Occupant::kOriginal);
    }
  }

 private:
  // What an exempt command makes, such as the files of another branch, is guarded like any older file.
  Occupant made() const { return action_.exempt ? Occupant::kOriginal : Occupant::kMade; }

  void carry_charge(LedgerEntry& from, LedgerEntry& to, uint16_t epoch) {
    if (from.charges.file.forget(epoch)) to.charges.file.inherit(ledger_.files, epoch);
    for (const Scope& scope : scopes_.all) {
      LedgerEntry* const share = scope.key != 0 ? ledger_.find(mix(scope.key, from.key)) : nullptr;
      if (share == nullptr || !share->charges.file.forget(epoch)) continue;
      ledger_.find(mix(scope.key, to.key))->charges.file.inherit(ledger_.find(scope.key)->counter, epoch);
    }
  }

  void refund(LedgerEntry& entry) {
    entry.charges.file.release(ledger_.files);
    for (const Scope& scope : scopes_.all) {
      LedgerEntry* const share = scope.key != 0 ? ledger_.find(mix(scope.key, entry.key)) : nullptr;
      if (share != nullptr) share->charges.file.release(ledger_.find(scope.key)->counter);
    }
  }

  void displace(const End& end, Occupant next) {
    if (end.existed_before() && !is_directory(end.target)) end.entry().marks |= LedgerEntry::kExistedBefore;
    end.entry().occupant = next;
  }

  void unfollow(const End& end) {
    if (end.occupant() != Occupant::kMoved) return;
    ledger_.at(end.entry().origin).marks &= static_cast<uint8_t>(~LedgerEntry::kFollowed);
  }

  void occupy(const End& end, Occupant occupant) {
    unfollow(end);
    displace(end, occupant);
    end.entry().charges.deletion.release(ledger_.deletes);
  }

  void vacate(const End& end) {
    if (end.refundable()) refund(end.entry());
    displace(end, Occupant::kVacant);
  }

  void lose(const End& end) {
    unfollow(end);
    vacate(end);
  }

  uint32_t identity_of(const End& end) const {
    return end.has_origin() ? end.entry().origin.load() : ledger_.index_of(end.entry());
  }

  void link(const End& source, const End& destination) {
    const bool older = source && (source.has_origin() || source.existed_before());
    occupy(destination, older ? Occupant::kLinked : made());
    if (older) destination.entry().origin = identity_of(source);
  }

  void rename(const End& source, const End& destination, bool follows_source) {
    if (!destination) return lose(source);
    if (!source) return occupy(destination, made());
    if (follows_source) {
      follow(source, destination);
    } else if (is_directory(source.target)) {
      occupy(destination, source.occupant() == Occupant::kMade ? Occupant::kMade : Occupant::kOriginal);
    } else if (source.occupant() == Occupant::kLinked) {
      link(source, destination);
    } else {
      occupy(destination, made());
    }
    vacate(source);
  }

  void follow(const End& source, const End& destination) {
    const bool moved_before = source.occupant() == Occupant::kMoved;
    const uint32_t origin = moved_before ? source.entry().origin.load() : ledger_.index_of(source.entry());
    if (destination.refundable()) refund(destination.entry());
    if (origin == ledger_.index_of(destination.entry())) {
      unfollow(source);
      occupy(destination, Occupant::kOriginal);
      return;
    }
    occupy(destination, Occupant::kMoved);
    destination.entry().origin = origin;
    ledger_.at(origin).marks |= LedgerEntry::kFollowed;
  }

  Ledger& ledger_;
  const Action& action_;
  Scopes scopes_;
};

// filesystem.existing: keep.
bool is_kept(const End& end) { return end && end.target.exists() && end.occupant() != Occupant::kMade; }

void undo_reservations(const Image& image, Ledger& ledger, const Verdict& verdict) {
  for (int i = 0; i < verdict.reserved; ++i) {
    verdict.reservations[i].charge->settle(*verdict.reservations[i].counter, Charge::Outcome::kUnchanged);
  }
  if (verdict.took_write) ledger.writes.give_back(verdict.epoch);
  if (verdict.took_pace) ledger.changes.give_back(image.limits.changes);
}

// False if the ledger is full.
bool find_entry(Ledger& ledger, const Target& end, LedgerEntry*& entry) {
  if (!is_guarded(end)) return true;
  entry = ledger.entry(ledger.key_of(end.path));
  return entry != nullptr;
}

}  // namespace

void take_pace(const Limits& limits, const Rate& rate, Pace& pace, const Action& action, uint64_t now,
               Verdict& verdict) {
  if (!rate.limited() || action.waived) return;
  const uint64_t wait = pace.take(rate, now, !limits.rate_denies);
  verdict.took_pace = wait != Pace::kRefused;
  if (verdict.took_pace) {
    verdict.delay_ns = wait;
  } else {
    verdict.reason = Reason::kRate;
  }
}

void reserve_change(const Image& image, Ledger& ledger, const Action& action, uint64_t now,
                    Verdict& verdict) {
  const Limits& limits = image.limits;
  if (!find_entry(ledger, action.target, verdict.target) ||
      (has_destination(action.op) && !find_entry(ledger, action.destination, verdict.destination))) {
    verdict.reason = Reason::kLedgerFull;
    return;
  }
  const End target(action.target, verdict.target);
  const End destination(action.destination, verdict.destination);
  if (!target && !destination) return;
  if (limits.refill_ns != kUnlimited) ledger.note_attempt(now, limits.refill_ns);
  verdict.epoch = ledger.epoch();

  Bill bill(image, ledger, action, verdict);
  if (limits.keep_existing && !action.waived && (is_kept(target) || is_kept(destination))) {
    verdict.reason = Reason::kExisting;
    verdict.on_destination = !is_kept(target);
  } else if (bill.limit(limits.max_writes) == 0) {
    verdict.reason = Reason::kMaxWrites;
  } else if (!action.exempt && (action.op != Op::kExchange || (target && destination))) {
    bill.add_up(target, destination);
  }
  if (verdict.allowed() && bill.counts()) {
    verdict.took_write = ledger.writes.take(verdict.epoch, bill.limit(limits.max_writes));
    if (!verdict.took_write) verdict.reason = Reason::kMaxWrites;
  }
  if (verdict.allowed() && bill.counts())
    take_pace(limits, limits.changes, ledger.changes, action, now, verdict);
  if (!verdict.allowed()) undo_reservations(image, ledger, verdict);
}

void settle(const Image& image, Ledger& ledger, const Action& action, const Verdict& verdict,
            bool succeeded) {
  if (!succeeded) return undo_reservations(image, ledger, verdict);
  for (int i = 0; i < verdict.reserved; ++i) {
    verdict.reservations[i].charge->settle(*verdict.reservations[i].counter, Charge::Outcome::kKeep);
  }
  const End target(action.target, verdict.target);
  const End destination(action.destination, verdict.destination);
  if (action.op == Op::kExchange ? target && destination : target || destination) {
    Books(image, ledger, action).record(target, destination, verdict);
  }
}

bool made_in_run(Ledger& ledger, const Target& target) {
  const End end(target, ledger.find(ledger.key_of(target.path)));
  return end && end.occupant() == Occupant::kMade && !end.existed_before();
}

void carry(Ledger& ledger, std::string_view from, std::string_view to) {
  LedgerEntry* const source = ledger.find(ledger.key_of(from));
  LedgerEntry* const destination =
      source != nullptr ? ledger.entry(ledger.key_of(to)) : ledger.find(ledger.key_of(to));
  if (destination == nullptr) return;
  const uint16_t epoch = ledger.epoch();
  if (source != nullptr && source->occupant == Occupant::kMade && source->marks == 0) {
    destination->charges.deletion.release(ledger.deletes);
  } else {
    // What was paid for the path's earlier file must not cover this one.
    destination->charges.file.forget(epoch);
    destination->charges.deletion.forget(epoch);
    destination->marks = source != nullptr ? source->marks.load() : 0;
  }
  destination->occupant =
      source != nullptr ? source->occupant.exchange(Occupant::kVacant) : Occupant::kOriginal;
  if (source == nullptr) return;
  destination->origin = source->origin.load();
  source->marks = 0;
  if (source->charges.file.forget(epoch)) destination->charges.file.inherit(ledger.files, epoch);
}

}  // namespace berm
