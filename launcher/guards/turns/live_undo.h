#pragma once

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"
#include "launcher/guards/turns/pauses.h"
#include "launcher/guards/turns/refunds.h"
#include "launcher/records/journal/journalling.h"
#include "launcher/records/journal/undo.h"

namespace berm {

// Undo on the run that is going: its changes wait, the tree goes back, the budgets get back what was undone,
// and the run carries on. Thread-safe.
class LiveUndo {
 public:
  // `journal` is null if the run keeps none.
  LiveUndo(const RunRecord& record, Journalling* journal, Pauses& pauses, Refunds& refunds, Ledger& ledger,
           EventBus& events)
      : record_(record),
        journal_(journal),
        pauses_(pauses),
        refunds_(refunds),
        ledger_(ledger),
        events_(events) {}

  // Answers `berm undo` and `berm rewind`.
  void serve(ControlServer& control);

  // For a person. `undone` is this run or one of its undos. Throws Error.
  UndoReport rewind(const RunRecord& undone, const UndoOptions& options, pid_t asker = 0);

  // These two are for a job of Pauses, and publish nothing. The first throws Error.
  UndoReport take_back(const RunRecord& undone, const UndoOptions& options, bool still);
  // Makes the tree as it is now the one that an undo to the next event gives.
  void checkpoint();

 private:
  const RunRecord& record_;
  Journalling* const journal_;
  Pauses& pauses_;
  Refunds& refunds_;
  Ledger& ledger_;
  EventBus& events_;
};

// The details of a `rewind` or `rollback` event. See undone_by().
std::string undo_details(const RunRecord& undone, const UndoOptions& options, const UndoReport& report);

}  // namespace berm
