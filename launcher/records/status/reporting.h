#pragma once

#include <optional>
#include <string>

#include "launcher/base/control/control.h"
#include "launcher/base/events/event_bus.h"
#include "launcher/base/runs/runs.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/guard.h"
#include "launcher/records/audit/output_file.h"
#include "launcher/records/status/tally.h"
#include "policy/model/policy.h"

namespace berm {

// Keeps a run's tally, answers `berm status` and `berm why`, and writes the summary and --report.
class Reporting : public Guard, public Observer {
 public:
  // `report` is the file of --report, or "". Throws Error.
  Reporting(const RunRecord& record, const Policy& policy, const Ledger& ledger, const std::string& report);

  void serve(ControlServer& control);
  // `undoable` says whether what the run changed is still there to be taken back.
  // With `quiet`, a run that succeeded and was refused nothing adds no line to the summary.
  void end(Ending& ending, bool undoable, bool quiet);

  void observe(const Event& event) override { tally_.observe(event); }
  void finished(const Change& change, const Event& event) override;

 private:
  RunStatus current(uint64_t after) const;

  const RunRecord& record_;
  const Limits& limits_;
  const Ledger& ledger_;
  Tally tally_;
  std::optional<OutputFile> report_;
};

}  // namespace berm
