#pragma once

// Internal to accounts.cc, and a header so that a decision is compiled as one piece.

#include "policy/engine/account_terms.h"
#include "policy/engine/matcher.h"

namespace berm::accounts {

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
        lose_name(target);
        break;
      case Op::kRename:
        rename(target, destination);
        destination ? lose_name(destination) : lose_name(target);
        if (target && action_.destination.stake != Stake::kHistory) guard_history(target);
        break;
      case Op::kExchange:
        touch(target.entry());
        touch(destination.entry());
        guard_history(target);
        guard_history(destination);
        break;
      case Op::kLink:
        // Under an uncounted name the file can change unseen, so it is paid for now.
        destination ? arrive(destination) : overwrite(target);
        break;
      case Op::kMetadata:
        if (!target.is_lenient()) modify(target);
        break;
      default:
        overwrite(target);
    }
  }

  // Whether the change counts toward max_writes and rate.changes.
  bool counts() const { return counts_; }

  uint64_t limit(Budget budget, uint64_t configured) const {
    return action_.waived ? kUnlimited : ledger_.with_grants(budget, configured);
  }

 private:
  // Whether a new file under this name costs nothing.
  bool is_free_name(const End& end) const {
    if (end.existed_before()) return false;
    const size_t slash = end.target.path.rfind('/') + 1;
    const std::string_view name(end.target.path.data() + slash, end.target.path.size() - slash);
    return end.is_lenient() || name_matches(image_, kTempRoot, name);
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
      reserve(entry.charges.file, ledger_.files, limit(Budget::kFiles, image_.limits.max_files),
              Reason::kMaxFiles);
    for (const Scope& scope : scopes_.all) {
      if (scope.key == 0 || !verdict_.allowed()) continue;
      LedgerEntry* const total = ledger_.entry(scope.key);
      LedgerEntry* const share = ledger_.entry(mix(scope.key, entry.key));
      if (total == nullptr || share == nullptr) {
        verdict_.reason = Reason::kLedgerFull;
      } else if (paid_by == nullptr || !has_paid(ledger_.find(mix(scope.key, paid_by->key)))) {
        reserve(share->charges.file, total->counter, limit(scope.budget(), scope.limit), scope.reason);
      }
    }
  }

  void charge_deletion(LedgerEntry& entry) {
    reserve(entry.charges.deletion, ledger_.deletes, limit(Budget::kDeletes, image_.limits.max_deletes),
            Reason::kMaxDeletes);
    touch(entry);
  }

  // A packed history is two files, so no count of files could bound its loss.
  void guard_history(const End& end) {
    if (verdict_.allowed() && end.target.stake == Stake::kHistory && end.target.kind == FileKind::kFile &&
        !end.is_own_work() && limit(Budget::kAtRisk, image_.limits.max_at_risk) != kUnlimited) {
      verdict_.reason = Reason::kHistory;
    }
  }

  void lose_content(const End& end) {
    const FileKind kind = end.target.kind;
    if ((kind != FileKind::kFile && kind != FileKind::kSymlink) || end.target.stake == Stake::kHeld ||
        end.is_own_work() || image_.limits.max_at_risk == kUnlimited) {
      return;
    }
    guard_history(end);
    reserve((end.has_origin() ? origin_of(end) : end.entry()).charges.risk, ledger_.at_risk,
            limit(Budget::kAtRisk, image_.limits.max_at_risk), Reason::kMaxAtRisk);
  }

  // The content of a further name lives on under the first.
  void lose_name(const End& end) {
    if (end.occupant() != Occupant::kLinked) lose_content(end);
  }

  void overwrite(const End& end) {
    modify(end);
    lose_content(end);
  }

  void modify(const End& end) {
    if (is_directory(end.target)) return;
    if (end.has_origin()) touch(origin_of(end));
    if (end.occupant() != Occupant::kMoved && !is_free_name(end)) touch(end.entry());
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
    counts_ = counts_ || !is_free_name(end);
  }

  // A new file comes to stand at the path.
  void arrive(const End& end, const LedgerEntry* paid_by = nullptr) {
    lose_moved(end);
    if (!is_free_name(end)) touch(end.entry(), paid_by);
  }

  // Such a rename loses nothing. The ledger still follows the file, so that losing it later counts.
  static bool stays_lenient(const End& source, const End& destination) {
    return source.is_lenient() && destination.is_lenient();
  }

  void rename(const End& source, const End& destination) {
    if (is_directory(action_.target)) {
      // Across classes, the supervisor charges each file beneath.
      if (source && destination && source.occupant() != Occupant::kMade &&
          !stays_lenient(source, destination))
        touch(source.entry());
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
    if (!stays_lenient(source, destination)) touch(moved_before ? origin_of(source) : source.entry());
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

}  // namespace berm::accounts
