#pragma once

#include <functional>

#include "launcher/base/runs/runs.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/guard.h"
#include "launcher/records/journal/recorder.h"
#include "policy/model/policy.h"

namespace berm {

// Keeps the old version of whatever a run is about to change. It reviews last, so that it keeps nothing for
// a change that another guard refuses.
class Journalling : public Guard {
 public:
  // Undoes a dry run, and says whether all was restored.
  using TakeBack = std::function<bool(const RunRecord&)>;

  // With `observes`, a change goes ahead even if it cannot be kept.
  Journalling(const RunRecord& record, const Policy::Undo& undo, bool observes);

  // `take_back` is empty unless this is a dry run.
  void end(Ending& ending, const TakeBack& take_back);

  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

 private:
  const RunRecord& record_;
  const uint64_t max_size_;
  const bool observes_;
  Recorder recorder_;
};

}  // namespace berm
