#pragma once

#include "launcher/base/events/event_bus.h"
#include "launcher/gate/guard.h"
#include "launcher/records/audit/writer.h"
#include "policy/engine/ledger.h"
#include "policy/model/policy.h"

namespace berm {

// Records every event of a run, and refuses changes for as long as it cannot.
class Auditing : public Guard, public Observer {
 public:
  // Throws Error.
  Auditing(const RunRecord& record, const Policy& policy, const Ledger& ledger);

  void start() { writer_.start(); }
  // After the last event.
  void end();

  std::optional<Refusal> review(Change& change) override;
  void observe(const Event& event) override;

 private:
  const Ledger& ledger_;
  AuditWriter writer_;
};

}  // namespace berm
