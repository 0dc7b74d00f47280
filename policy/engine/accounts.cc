#include "policy/engine/accounts.h"

#include "policy/engine/bill.h"
#include "policy/engine/books.h"

namespace berm {
namespace {

using accounts::Bill;
using accounts::Books;
using accounts::End;

// filesystem.existing: keep.
bool is_kept(const End& end) {
  return end && end.target.exists() && end.occupant() != Occupant::kMade &&
         (end.entry().marks & LedgerEntry::kMadeEarlier) == 0;
}

PathAccount::Paid paid_by(const LedgerEntry& entry, uint16_t epoch) {
  return {entry.charges.file.kept(epoch), entry.charges.deletion.kept(epoch), entry.charges.risk.kept(epoch)};
}

void set_paid(Ledger& ledger, LedgerEntry& entry, const PathAccount::Paid& paid) {
  const auto set = [&](Charge& charge, Counter& counter, bool held) {
    if (!held) return charge.release(counter);
    charge.reserve(counter, ledger.epoch(), kUnlimited);
    charge.settle(counter, Charge::Outcome::kKeep);
  };
  set(entry.charges.file, ledger.files, paid.file);
  set(entry.charges.deletion, ledger.deletes, paid.deletion);
  set(entry.charges.risk, ledger.at_risk, paid.risk);
}

bool has_origin(Occupant occupant) { return occupant == Occupant::kMoved || occupant == Occupant::kLinked; }

void undo_reservations(const Image& image, Ledger& ledger, const Verdict& verdict) {
  for (int i = 0; i < verdict.reserved; ++i) {
    verdict.reservations[i].charge->settle(*verdict.reservations[i].counter, Charge::Outcome::kUnchanged);
  }
  if (verdict.took_write) ledger.writes.give_back(verdict.epoch);
  if (verdict.took_pace) ledger.changes.give_back(image.limits.changes);
}

// False if the ledger is full.
bool find_entry(Ledger& ledger, const Target& end, LedgerEntry*& entry) {
  if (!is_counted(end.match.path_class)) return true;
  entry = ledger.path_entry(end.path);
  return entry != nullptr;
}

}  // namespace

bool is_kept(Ledger& ledger, const Target& target) {
  const End end(target, ledger.find_path(target.path));
  return !end || is_kept(end);
}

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
  } else if (bill.limit(Budget::kWrites, limits.max_writes) == 0) {
    verdict.reason = Reason::kMaxWrites;
  } else if (!action.exempt && (action.op != Op::kExchange || (target && destination))) {
    bill.add_up(target, destination);
  }
  if (verdict.allowed() && bill.counts()) {
    verdict.took_write = ledger.writes.take(verdict.epoch, bill.limit(Budget::kWrites, limits.max_writes));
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
  const End end(target, ledger.find_path(target.path));
  return end && end.occupant() == Occupant::kMade && !end.existed_before();
}

bool is_own_work(Ledger& ledger, std::string_view path) {
  const Target target{.path = path, .kind = FileKind::kFile};
  const End end(target, ledger.find_path(path));
  return end && end.is_own_work();
}

bool made_by_git(Ledger& ledger, std::string_view path) {
  const LedgerEntry* const entry = ledger.find_path(path);
  return entry != nullptr && (entry->marks & LedgerEntry::kByGit) != 0;
}

PathAccount account_of(Ledger& ledger, std::string_view path) {
  const LedgerEntry* const entry = ledger.find_path(path);
  if (entry == nullptr) return {};
  PathAccount account{ledger.turn(), ledger.epoch(), entry->occupant, entry->marks, entry->origin};
  account.paid = paid_by(*entry, account.epoch);
  if (has_origin(account.occupant))
    account.paid_at_origin = paid_by(ledger.at(account.origin), account.epoch);
  return account;
}

void put_back(Ledger& ledger, std::string_view path, const PathAccount& account) {
  LedgerEntry* const entry = ledger.find_path(path);
  if (entry == nullptr) return;
  const PathAccount before = account.turn == ledger.turn() ? account : PathAccount{};
  // What was paid before a refill has lapsed.
  const bool lapsed = before.epoch != ledger.epoch();
  entry->occupant = before.occupant;
  entry->marks = before.marks;
  entry->origin = before.origin;
  set_paid(ledger, *entry, lapsed ? PathAccount::Paid{} : before.paid);
  if (has_origin(before.occupant))
    set_paid(ledger, ledger.at(before.origin), lapsed ? PathAccount::Paid{} : before.paid_at_origin);
}

void carry(Ledger& ledger, std::string_view from, std::string_view to) {
  LedgerEntry* const source = ledger.find_path(from);
  LedgerEntry* const destination = source != nullptr ? ledger.path_entry(to) : ledger.find_path(to);
  if (destination == nullptr) return;
  const uint16_t epoch = ledger.epoch();
  if (source != nullptr && source->occupant == Occupant::kMade && source->marks == 0) {
    destination->charges.deletion.release(ledger.deletes);
  } else {
    // What was paid for the path's earlier file must not cover this one.
    destination->charges.file.forget(epoch);
    destination->charges.deletion.forget(epoch);
    destination->charges.risk.forget(epoch);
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
