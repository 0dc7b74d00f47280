#include "policy/engine/ledger.h"

#include <algorithm>

#include "policy/engine/hash.h"

namespace berm {
namespace {

// A Counter's word is its epoch above its count.
constexpr int kCountBits = 48;

uint64_t count_in(uint64_t word, uint16_t epoch) {
  return word >> kCountBits == epoch ? word & ((uint64_t{1} << kCountBits) - 1) : 0;
}

// A Charge's word.
constexpr uint32_t kPaid = 1;     // the counter includes this charge
constexpr uint32_t kKept = 2;     // a call that succeeded needs it
constexpr uint32_t kOneCall = 4;  // the number of calls in flight, in the bits up to the epoch
constexpr uint32_t kCalls = 0xfffc;
constexpr int kEpochShift = 16;

uint16_t epoch_of(uint32_t word) { return static_cast<uint16_t>(word >> kEpochShift); }

// The word as it stands in `epoch`: what was paid in an earlier one has lapsed.
uint32_t in_epoch(uint32_t word, uint16_t epoch) {
  return epoch_of(word) == epoch ? word : (word & kCalls) | uint32_t{epoch} << kEpochShift;
}

}  // namespace

uint64_t Counter::value(uint16_t epoch) const { return count_in(word_.load(), epoch); }

bool Counter::take(uint16_t epoch, uint64_t limit) {
  uint64_t word = word_.load();
  for (;;) {
    // A caller that read the epoch just before a refill must not take the counter back with it.
    const auto newest = static_cast<uint16_t>(word >> kCountBits);
    const uint16_t current = static_cast<uint16_t>(epoch + 1) == newest ? newest : epoch;
    const uint64_t count = count_in(word, current);
    if (count >= limit) return false;
    if (word_.compare_exchange_weak(word, uint64_t{current} << kCountBits | (count + 1))) return true;
  }
}

void Counter::give_back(uint16_t epoch) {
  uint64_t word = word_.load();
  while (count_in(word, epoch) > 0 && !word_.compare_exchange_weak(word, word - 1)) {
  }
}

bool Charge::held(uint16_t epoch) const { return (in_epoch(word_.load(), epoch) & kPaid) != 0; }

bool Charge::kept(uint16_t epoch) const { return (in_epoch(word_.load(), epoch) & kKept) != 0; }

bool Charge::reserve(Counter& counter, uint16_t epoch, uint64_t limit) {
  bool taken = false;
  uint32_t word = word_.load();
  for (;;) {
    const uint32_t current = in_epoch(word, epoch);
    const bool paid = (current & kPaid) != 0;
    if (!paid && !taken) {
      if (!counter.take(epoch, limit)) return false;
      taken = true;
    }
    if (word_.compare_exchange_weak(word, (current | kPaid) + kOneCall)) {
      if (paid && taken) counter.give_back(epoch);
      return true;
    }
  }
}

void Charge::update(Counter& counter, uint32_t leaving, Outcome outcome) {
  uint32_t word = word_.load();
  uint32_t next = 0;
  do {
    next = word - leaving;
    if (outcome == Outcome::kKeep) next |= kKept;
    if (outcome == Outcome::kRelease) next &= ~kKept;
    if ((next & (kCalls | kKept)) == 0) next &= ~kPaid;
  } while (!word_.compare_exchange_weak(word, next));
  if ((word & ~next & kPaid) != 0) counter.give_back(epoch_of(word));
}

void Charge::settle(Counter& counter, Outcome outcome) { update(counter, kOneCall, outcome); }

void Charge::release(Counter& counter) { update(counter, 0, Outcome::kRelease); }

bool Charge::forget(uint16_t epoch) {
  return (in_epoch(word_.fetch_and(~(kPaid | kKept)), epoch) & kPaid) != 0;
}

void Charge::inherit(Counter& counter, uint16_t epoch) {
  uint32_t word = word_.load();
  while (!word_.compare_exchange_weak(word, in_epoch(word, epoch) | kPaid | kKept)) {
  }
  if ((in_epoch(word, epoch) & kPaid) != 0) counter.give_back(epoch);
}

uint64_t Pace::take(const Rate& rate, uint64_t now, bool may_wait) {
  if (rate.count == 0) return kRefused;
  const uint64_t cost = rate.period_ns / rate.count;
  uint64_t earned_at = earned_at_.load();
  for (;;) {
    const uint64_t next = std::max(earned_at, now) + cost;
    const uint64_t wait = next - now > rate.period_ns ? next - now - rate.period_ns : 0;
    if (wait > 0 && !may_wait) return kRefused;
    if (earned_at_.compare_exchange_weak(earned_at, next)) return wait;
  }
}

void Pace::give_back(const Rate& rate) { earned_at_.fetch_sub(rate.period_ns / rate.count); }

void Ledger::begin_turn(uint64_t unix_time_ns) {
  turn_began_ = unix_time_ns;
  turn_.fetch_add(1);
  refill();
}

LedgerEntry* Ledger::in_this_turn(LedgerEntry* entry) const {
  const uint16_t now = turn();
  if (entry == nullptr || entry->turn == now || entry->turn.exchange(now) == now) return entry;
  const bool made = entry->occupant.exchange(Occupant::kOriginal) == Occupant::kMade;
  entry->marks = made ? LedgerEntry::kMadeEarlier : entry->marks & LedgerEntry::kMadeEarlier;
  return entry;
}

bool Ledger::refill_due(uint64_t now, uint64_t refill_ns) const {
  const uint64_t last = last_attempt_.load();
  return last != 0 && now > last && now - last >= refill_ns;
}

void Ledger::note_attempt(uint64_t now, uint64_t refill_ns) {
  uint64_t last = last_attempt_.load();
  if (now <= last || !last_attempt_.compare_exchange_strong(last, now)) return;
  if (last != 0 && now - last >= refill_ns) refill();
}

uint64_t Ledger::key_of(std::string_view path) const { return hash_text(path, seed_); }

LedgerEntry* Ledger::probe(uint64_t key, bool add) {
  // A key lies in the first table where its window had room when it was added.
  constexpr uint32_t kWindow = 6;
  constexpr uint32_t kLastWindow = 256;
  key |= uint64_t{1} << 63;  // zero marks a free entry
  uint32_t base = 0;
  for (const uint32_t size : kTables) {
    const uint32_t window = base + size == kEntries ? kLastWindow : kWindow;
    for (uint32_t step = 0; step < window; ++step) {
      LedgerEntry& entry = entries_[base + ((key + step) & (size - 1))];
      uint64_t found = entry.key.load();
      if (found == 0 && !add) return nullptr;
      if (found == 0 && entry.key.compare_exchange_strong(found, key)) return &entry;
      if (found == key) return &entry;
    }
    base += size;
  }
  return nullptr;
}

LedgerEntry* Ledger::entry(uint64_t key) { return probe(key, true); }

LedgerEntry* Ledger::find(uint64_t key) { return probe(key, false); }

}  // namespace berm
