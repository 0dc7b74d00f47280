#pragma once

// What a run has spent. It is one block of zero-filled memory, shared by all processes in preload mode and
// private to the supervisor in sealed mode. Every operation is lock-free and signal-safe.

#include <atomic>
#include <cstdint>
#include <string_view>

#include "policy/engine/limits.h"

namespace berm {

// A number that goes back to zero when the ledger's epoch moves on.
class Counter {
 public:
  uint64_t value(uint16_t epoch) const;
  // Adds one, unless that would pass `limit`.
  bool take(uint16_t epoch, uint64_t limit);
  void give_back(uint16_t epoch);

 private:
  std::atomic<uint64_t> word_;
};

// One charge that a path can hold against a counter, however often it is changed. A call reserves it before
// it runs and settles it afterwards, so that concurrent calls never overspend and a failed one costs nothing.
class Charge {
 public:
  enum class Outcome : uint8_t { kUnchanged, kKeep, kRelease };

  bool held(uint16_t epoch) const;
  // Held, and not only by a call in flight.
  bool kept(uint16_t epoch) const;
  bool reserve(Counter& counter, uint16_t epoch, uint64_t limit);
  // Ends a reservation.
  void settle(Counter& counter, Outcome outcome);
  // Gives the charge back, outside any reservation.
  void release(Counter& counter);
  // Leaves the counter spent, so that the next reservation pays again. Returns whether it was held.
  bool forget(uint16_t epoch);
  // Holds a charge that another path paid for and forgot.
  void inherit(Counter& counter, uint16_t epoch);

 private:
  void update(Counter& counter, uint32_t leaving, Outcome outcome);

  std::atomic<uint32_t> word_;
};

// What stands at a path now.
enum class Occupant : uint8_t {
  kOriginal,  // whatever was there before the turn
  kVacant,
  kMade,    // made in this turn
  kMoved,   // an older file, renamed from `origin`
  kLinked,  // a further name for the older file at `origin`
};

struct LedgerEntry {
  std::atomic<uint64_t> key;
  union {
    Counter counter;  // of a process or command
    struct {
      Charge file;
      Charge deletion;
      Charge risk;  // for the content that the path had before the turn, wherever that has moved since
    } charges;      // of a path
  };
  std::atomic<uint32_t> origin;
  std::atomic<Occupant> occupant;
  std::atomic<uint8_t> marks;
  std::atomic<uint16_t> turn;  // in which `occupant` and `marks` hold

  static constexpr uint8_t kExistedBefore = 1;  // the path had a file before the turn, since displaced
  static constexpr uint8_t kFollowed = 2;       // a kMoved file already rides on this path's charge
  // These describe the file, and go with it when it is renamed.
  static constexpr uint8_t kEdited = 4;       // its content was written in this turn
  static constexpr uint8_t kMadeEarlier = 8;  // an earlier turn of this run made it
  static constexpr uint8_t kByGit = 16;       // see made_by_git()
  static constexpr uint8_t kOfTheFile = kEdited | kMadeEarlier | kByGit;
};

// A rate limit as one word: the time at which all that was spent will have been earned back.
class Pace {
 public:
  static constexpr uint64_t kRefused = UINT64_MAX;

  // Nanoseconds to wait before acting; or kRefused if there would be a wait and `may_wait` is false.
  uint64_t take(const Rate& rate, uint64_t now, bool may_wait);
  void give_back(const Rate& rate);

 private:
  std::atomic<uint64_t> earned_at_;
};

class Ledger {
 public:
  Ledger() = delete;  // only ever mapped

  void start(uint64_t seed) { seed_ = seed; }

  uint16_t epoch() const { return epoch_.load(); }
  // Starts the budgets over.
  void refill() { epoch_.fetch_add(1); }
  // Refills, and from now on prices what the run has made or edited so far like any older file.
  void begin_turn(uint64_t unix_time_ns);
  uint16_t turn() const { return turn_.load(); }
  // The time given to begin_turn(), or 0 in the first turn.
  uint64_t turn_began() const { return turn_began_.load(); }
  // Notes that a guarded change is being tried, and refills first if none was for `refill_ns`.
  void note_attempt(uint64_t now, uint64_t refill_ns);
  // Whether the next attempt will find the budgets refilled.
  bool refill_due(uint64_t now, uint64_t refill_ns) const;

  // How often berm has put files back while the run was live.
  uint32_t undos() const { return undos_.load(); }
  void note_undo() { undos_.fetch_add(1); }

  // `berm grant --files`: raises every budget by `count`.
  void grant(uint64_t count) { granted_.fetch_add(count); }
  // `berm grant --changes`: raises all but those that count losses.
  void grant_changes(uint64_t count) { granted_changes_.fetch_add(count); }
  // `berm allow --set`: this stands in for a lower limit of the policy's.
  void raise(Budget budget, uint64_t limit) { raised_[static_cast<unsigned>(budget)].store(limit); }
  uint64_t with_grants(Budget budget, uint64_t limit) const {
    if (limit == kUnlimited) return limit;
    const uint64_t raised = raised_[static_cast<unsigned>(budget)].load(std::memory_order_relaxed);
    const bool counts_losses = budget == Budget::kDeletes || budget == Budget::kAtRisk;
    return (raised > limit ? raised : limit) + granted_.load(std::memory_order_relaxed) +
           (counts_losses ? 0 : granted_changes_.load(std::memory_order_relaxed));
  }

  uint64_t key_of(std::string_view path) const;
  // The entry for a key, added if it is new. Null if the ledger is full.
  LedgerEntry* entry(uint64_t key);
  // Null if the key was never added.
  LedgerEntry* find(uint64_t key);

  // The same two for a path, with what earlier turns did to it forgotten.
  LedgerEntry* path_entry(std::string_view path) { return in_this_turn(entry(key_of(path))); }
  LedgerEntry* find_path(std::string_view path) { return in_this_turn(find(key_of(path))); }

  uint32_t index_of(const LedgerEntry& entry) const { return static_cast<uint32_t>(&entry - entries_); }
  LedgerEntry& at(uint32_t index) { return entries_[index % kEntries]; }

  Counter files;
  Counter deletes;
  Counter at_risk;
  Counter writes;
  Pace changes;
  Pace execs;
  Pace connects;

 private:
  // Entries are never removed. They fill tables of growing size in turn, so that the pages touched stay in
  // proportion to the paths touched.
  static constexpr uint32_t kTables[] = {1U << 9, 1U << 12, 1U << 15, 1U << 17, 1U << 19, 1U << 20, 1U << 22};
  static constexpr uint32_t kEntries = [] {
    uint32_t total = 0;
    for (const uint32_t size : kTables) total += size;
    return total;
  }();

  LedgerEntry* probe(uint64_t key, bool add);
  LedgerEntry* in_this_turn(LedgerEntry* entry) const;

  uint64_t seed_;
  std::atomic<uint16_t> epoch_;
  std::atomic<uint16_t> turn_;
  std::atomic<uint32_t> undos_;
  std::atomic<uint64_t> turn_began_;
  std::atomic<uint64_t> last_attempt_;
  std::atomic<uint64_t> granted_;
  std::atomic<uint64_t> granted_changes_;
  std::atomic<uint64_t> raised_[kBudgetCount];
  LedgerEntry entries_[kEntries];
};

}  // namespace berm
