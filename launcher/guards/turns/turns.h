#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "launcher/gate/ending.h"
#include "launcher/guards/turns/live_undo.h"
#include "launcher/records/turns/rewind.h"

namespace berm {

// The control request of an agent's prompt hook, with "prompt". The reply has "turn", and a "text" for the
// model, which may be empty.
inline constexpr const char* kTurnOp = "turn";

// Begins a turn with each prompt: a checkpoint, and a fresh budget if a person sent it. Thread-safe.
class Turns {
 public:
  struct Options {
    bool refills = false;      // budget.per_turn
    bool prompt_hook = false;  // the agent was wired to report its prompts
  };

  Turns(const RunRecord& record, LiveUndo& undo, Pauses& pauses, Ledger& ledger, EventBus& events,
        Options options)
      : record_(record), undo_(undo), pauses_(pauses), ledger_(ledger), events_(events), options_(options) {}

  // Before the run starts. `listener` is called as each turn begins, while the run's changes wait, and is
  // told whether a person began it.
  void listen(std::function<void(bool by_person)> listener) { listeners_.push_back(std::move(listener)); }
  void serve(ControlServer& control);

  // A person pressed Enter at the real terminal. Call it before the program gets the key. It never waits.
  void on_enter();

  void end(Ending& ending) const;

  uint64_t current() const { return events_.turn(); }
  // These two are for the person at the terminal, may take a while, and throw Error.
  std::vector<Turn> list() const { return read_turns(record_, events_.seq()); }
  Rewind rewind(std::optional<uint64_t> number, bool dry_run);

 private:
  bool enter_begins_a_turn() const;
  void begin(const std::string& prompt, pid_t pid, bool still);
  std::string take_note();

  const RunRecord& record_;
  LiveUndo& undo_;
  Pauses& pauses_;
  Ledger& ledger_;
  EventBus& events_;
  const Options options_;
  std::vector<std::function<void(bool)>> listeners_;

  std::atomic<bool> entered_ = false;  // since the last turn began
  std::atomic<bool> hook_heard_ = false;
  std::atomic<uint64_t> began_at_ = 0;  // the event
  std::atomic<uint64_t> noted_ns_ = 0;  // the model knows of the rewinds before this
};

}  // namespace berm
