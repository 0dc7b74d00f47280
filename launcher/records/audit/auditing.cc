#include "launcher/records/audit/auditing.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/records/audit/output_file.h"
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

}  // namespace

Auditing::Auditing(const RunRecord& record, const Policy& policy, const Ledger& ledger)
    : ledger_(ledger), writer_(record, open_copy(policy)) {}

std::optional<Refusal> Auditing::review(Change& /*change*/) {
  const auto failure = writer_.failure();
  if (!failure) return std::nullopt;
  return Refusal{.error = EIO,
                 .rule = RuleKey::kAudit,
                 .reason = "the audit cannot be written (" + *failure + ").",
                 .advice = "Reads still work; tell the user. Changes are allowed again once it can.",
                 .firm = true};
}

void Auditing::observe(const Event& event) {
  const uint16_t epoch = ledger_.epoch();
  writer_.add(event, ledger_.files.value(epoch), ledger_.deletes.value(epoch));
}

void Auditing::end() {
  writer_.close();
  if (const auto failure = writer_.failure()) log_error("the audit is incomplete: " + *failure);
  if (const uint64_t dropped = writer_.dropped())
    log_error("the audit lost " + counted(dropped, "event") + " while it could not be written");
}

}  // namespace berm
