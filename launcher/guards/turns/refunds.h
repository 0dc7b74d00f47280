#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "launcher/gate/guard.h"
#include "policy/engine/decide.h"

namespace berm {

// Remembers what each path had cost before each change of this turn, so that an undo returns to the budgets
// what the undone changes took, and no more. Thread-safe.
class Refunds : public Guard {
 public:
  // Whether the change to `path` that was event `seq`, by `command`, has been taken back.
  using IsBack = std::function<bool(const std::string& path, uint64_t seq, uint64_t command)>;

  Refunds(Ledger& ledger, const Limits& limits)
      : ledger_(ledger), counts_writes_(limits.max_writes != kUnlimited) {}

  // No change may be under way.
  void give_back(const IsBack& is_back);

  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

 private:
  // Beyond this many, a change stays paid for even if it is undone.
  static constexpr size_t kMostRemembered = 400'000;

  using Accounts = std::vector<std::pair<std::string, PathAccount>>;

  struct Entry {
    uint64_t seq;
    uint64_t command;
    PathAccount before;
    uint64_t writes;  // what it added to Ledger::writes
  };

  void look_beneath(const std::string& from, const std::string& to, Accounts& accounts) const;
  void remember(std::string path, const Entry& entry);
  void follow_the_ledger();

  Ledger& ledger_;
  const bool counts_writes_;

  std::mutex mutex_;
  std::unordered_map<uint64_t, Accounts> pending_;               // by the change's id
  std::unordered_map<std::string, std::vector<Entry>> entries_;  // oldest first
  size_t remembered_ = 0;
  uint16_t turn_ = 0;
  uint16_t epoch_ = 0;
  uint64_t writes_ = 0;  // the sum over the entries of this epoch
};

}  // namespace berm
