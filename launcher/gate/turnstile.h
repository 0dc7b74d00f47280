#pragma once

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <unordered_map>

#include "launcher/gate/guard.h"
#include "policy/engine/ledger.h"

namespace berm {

// Makes a run's changes and execs wait while berm itself works on the tree or the journal. Thread-safe.
//
// It is the last guard before the journal, so a change that waits for a person or a rate is still outside,
// and holds nobody up.
class Turnstile : public Guard {
 public:
  // Shuts the turnstile at once, for as long as it lives.
  class Closure {
   public:
    explicit Closure(Turnstile& turnstile);
    Closure(const Closure&) = delete;
    Closure& operator=(const Closure&) = delete;
    ~Closure();

    // Waits for the changes that had already passed. False if one is still under way after `patience_ns`.
    [[nodiscard]] bool drain(uint64_t patience_ns);

   private:
    Turnstile& turnstile_;
  };

  explicit Turnstile(const Ledger& ledger) : ledger_(ledger) {}

  // These return 0 once it is open, or EINTR if the caller gave up. An action that describes the tree as it
  // was before an undo gets kStartOver.
  int wait(Caller& caller);
  int wait(const Action& action, Caller& caller);

  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

 private:
  const Ledger& ledger_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> closures_ = 0;
  std::unordered_map<uint64_t, pid_t> passed_;  // the thread that makes each change
};

}  // namespace berm
