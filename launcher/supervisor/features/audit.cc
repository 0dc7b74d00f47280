// Records every event of a run, and refuses changes for as long as it cannot.

#include "launcher/base/printing/diagnostics.h"
#include "launcher/gate/run.h"
#include "launcher/records/audit/output_file.h"
#include "launcher/records/audit/writer.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::unique_ptr<JsonLog> open_copy(const Policy& policy) {
  if (policy.audit.file.empty()) return nullptr;
  try {
    const OutputFile file(policy.audit.file, policy.workspace);
    return std::make_unique<JsonLog>(file.open_to_append(), file.path());
  } catch (const Error& error) {
    throw Error(std::string("audit.file: ") + error.what());
  }
}

class Audit : public Feature {
 public:
  explicit Audit(Run& run) : ledger_(run.ledger), writer_(run.record, open_copy(run.policy)) {}

  void started(pid_t /*child*/) override { writer_.start(); }

  std::optional<Refusal> review(Change& /*change*/) override {
    const auto failure = writer_.failure();
    if (!failure) return std::nullopt;
    return Refusal{.error = EIO,
                   .rule = "audit",
                   .reason = "the audit cannot be written (" + *failure + ").",
                   .advice = "Reads still work; tell the user. Changes are allowed again once it can.",
                   .firm = true};
  }

  void observe(const Event& event) override {
    const uint16_t epoch = ledger_.epoch();
    writer_.add(event, ledger_.files.value(epoch), ledger_.deletes.value(epoch));
  }

  void ended(Ending& /*ending*/) override {
    writer_.close();
    if (const auto failure = writer_.failure()) log_error("the audit is incomplete: " + *failure);
    if (const uint64_t dropped = writer_.dropped())
      log_error("the audit lost " + counted(dropped, "event") + " while it could not be written");
  }

 private:
  const Ledger& ledger_;
  AuditWriter writer_;
};

const FeatureRegistration registration(FeatureOrder::kAudit, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Audit>(run);
});

}  // namespace
}  // namespace berm
