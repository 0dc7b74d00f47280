#pragma once

// Internal to accounts.cc, and a header so that a decision is compiled as one piece.

#include "policy/engine/account_terms.h"

namespace berm::accounts {

// Records what a change that happened did to its paths, and makes the refunds.
class Books {
 public:
  Books(const Image& image, Ledger& ledger, const Action& action)
      : ledger_(ledger), action_(action), scopes_(image.limits, action) {}

  void record(const End& target, const End& destination, const Verdict& verdict) {
    const End& arrival = has_destination(action_.op) ? destination : target;
    const bool git_makes = action_.by_git && action_.exempt && arrival && is_unused(arrival) &&
                           (action_.op == Op::kCreate || (target && is_by_git(target)));
    if (verdict.carries_charge) carry_charge(target.entry(), destination.entry(), verdict.epoch);
    if (action_.op == Op::kCreate) occupy(target, made());
    if (action_.op == Op::kWrite) edit(target);
    if (action_.op == Op::kDelete) lose(target);
    if (action_.op == Op::kLink && destination) link(target, destination);
    if (action_.op == Op::kRename) rename(target, destination, verdict.follows_source);
    if (action_.op == Op::kExchange && target && !(target.refundable() && destination.refundable())) {
      for (const End& end : {target, destination}) {
        occupy(end, Occupant::kOriginal);
        end.entry().charges.risk.forget(verdict.epoch);
      }
    }
    if (git_makes && action_.op != Op::kDelete) arrival.entry().marks |= LedgerEntry::kByGit;
  }

 private:
  static bool is_by_git(const End& end) { return (end.entry().marks & LedgerEntry::kByGit) != 0; }
  static bool is_unused(const End& end) { return !end.existed_before() || is_by_git(end); }

  // What an exempt command makes, such as the files of another branch, is guarded like any older file.
  Occupant made() const { return action_.exempt ? Occupant::kOriginal : Occupant::kMade; }

  void edit(const End& end) {
    if (!action_.exempt && end.occupant() != Occupant::kMade) end.entry().marks |= LedgerEntry::kEdited;
  }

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
    if (end.existed_before() && !is_directory(end.target) && !(action_.exempt && is_by_git(end)))
      end.entry().marks |= LedgerEntry::kExistedBefore;
    end.entry().marks &= static_cast<uint8_t>(~LedgerEntry::kOfTheFile);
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
    const auto marks = static_cast<uint8_t>((source.entry().marks & LedgerEntry::kMadeEarlier) |
                                            (source.is_own_work() ? LedgerEntry::kEdited : 0));
    if (follows_source) {
      follow(source, destination);
    } else if (is_directory(source.target)) {
      occupy(destination, source.occupant() == Occupant::kMade ? Occupant::kMade : Occupant::kOriginal);
    } else if (source.occupant() == Occupant::kLinked) {
      link(source, destination);
    } else {
      occupy(destination, made());
    }
    if (destination.entry().occupant != Occupant::kMade) destination.entry().marks |= marks;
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

}  // namespace berm::accounts
