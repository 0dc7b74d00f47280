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

}  // namespace berm::accounts
