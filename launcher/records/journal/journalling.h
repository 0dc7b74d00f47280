#pragma once

#include <functional>
#include <mutex>

#include "launcher/base/events/event_bus.h"
#include "launcher/base/runs/runs.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/guard.h"
#include "launcher/records/journal/recorder.h"
#include "launcher/records/journal/scratch_watch.h"
#include "launcher/records/journal/undo.h"
#include "policy/model/policy.h"

namespace berm {

// Keeps the old version of whatever a run is about to change. It reviews last, so that it keeps nothing for
// a change that another guard refuses.
class Journalling : public Guard {
 public:
  // Undoes a dry run, and says whether all was restored.
  using TakeBack = std::function<bool(const RunRecord&)>;

  // With `observes`, a change goes ahead even if it cannot be kept.
  Journalling(const RunRecord& record, const Policy& policy, const EventBus& events, bool observes);

  // Notes how the files that nobody has open were left. Any thread, at any time.
  void command_ended(uint64_t command);

  // These two need the turnstile closed and drained.
  // Makes the tree as it is now the one that an undo to event `seq` gives. No earlier change may have so
  // high a number, and no later one a lower.
  void checkpoint(uint64_t seq);
  // Undoes `record`, which is this run or one of its undos, while the run lives on. Throws Error as
  // undo_run() does.
  UndoReport take_back(const RunRecord& record, const UndoOptions& options, uint64_t last_seq);

  // `undo_dry_run` is empty unless this is a dry run.
  void end(Ending& ending, const TakeBack& undo_dry_run);

  void annotate(Action& action, Caller& caller) override;
  void crossed(const Action& rename) override;
  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

 private:
  void note_losses(uint64_t command, uint64_t before_seq);

  const RunRecord& record_;
  const Policy& policy_;
  const EventBus& events_;
  const bool observes_;
  Recorder recorder_;
  ScratchWatch scratch_;

  std::mutex losses_mutex_;
  std::vector<std::string> losses_;  // as they are shown
};

}  // namespace berm
