#pragma once

#include <mutex>
#include <unordered_map>

#include "launcher/base/events/event_bus.h"
#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/guards/commands/footprint.h"
#include "policy/engine/ledger.h"
#include "policy/model/policy.h"

namespace berm {

// Follows what each command changes, holds it to budget.max_depth, and publishes its end.
class Footprints : public Guard {
 public:
  Footprints(const Policy& policy, const Ledger& ledger, ProcessTable& processes, EventBus& events)
      : policy_(policy), ledger_(ledger), processes_(processes), events_(events) {}

  void command_ended(const CommandEnd& end);

  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

 private:
  const Policy& policy_;
  const Ledger& ledger_;
  ProcessTable& processes_;
  EventBus& events_;

  std::mutex mutex_;  // taken before the table's
  std::unordered_map<uint64_t, Footprint> by_command_;
  size_t last_kept_ = 0;
};

}  // namespace berm
