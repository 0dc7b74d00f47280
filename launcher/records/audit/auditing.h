#pragma once

#include "launcher/base/events/event_bus.h"
#include "launcher/gate/guard.h"
#include "launcher/records/audit/copy.h"
#include "launcher/records/audit/writer.h"
#include "policy/engine/ledger.h"
#include "policy/model/policy.h"

namespace berm {

// Records every event of a run, and refuses changes for as long as it cannot.
class Auditing : public Guard, public Observer {
 public:
  // Throws Error.
  Auditing(const RunRecord& record, const Policy& policy, const Ledger& ledger);

  void start();
  // After the last event.
  void end();

  std::optional<Refusal> review(Change& change) override;
  void observe(const Event& event) override;

 private:
  std::optional<std::string> failure();

  const Ledger& ledger_;
  const std::string run_id_;
  const std::unique_ptr<AuditCopy> copy_;
  AuditWriter writer_;
  bool started_ = false;
};

}  // namespace berm
