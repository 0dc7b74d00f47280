#include "launcher/records/audit/auditing.h"

#include <utility>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/records/audit/output_file.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::unique_ptr<AuditCopy> open_copy(const RunRecord& record, const Policy& policy) {
  if (policy.audit.file.empty()) return nullptr;
  try {
    const OutputFile file(policy.audit.file, policy.workspace);
    return std::make_unique<AuditCopy>(record, std::make_unique<JsonLog>(file.open_to_append(), file.path()));
  } catch (const Error& error) {
    throw Error(std::string("audit.file: ") + error.what());
  }
}

}  // namespace

Auditing::Auditing(const RunRecord& record, const Policy& policy, const Ledger& ledger)
    : ledger_(ledger), run_id_(record.id), copy_(open_copy(record, policy)), writer_(record, copy_.get()) {}

void Auditing::start() {
  if (std::exchange(started_, true)) return;
  writer_.start();
  if (copy_) copy_->start();
}

std::optional<std::string> Auditing::failure() {
  std::optional<std::string> cause = writer_.failure();
  return cause || !copy_ ? cause : copy_->failure();
}

std::optional<Refusal> Auditing::review(Change& /*change*/) {
  const auto cause = failure();
  if (!cause) return std::nullopt;
  return Refusal{.error = EIO,
                 .rule = RuleKey::kAudit,
                 .reason = "the audit cannot be written (" + *cause + ").",
                 .advice = "Reads still work; tell the user. Changes are allowed again once it can.",
                 .firm = true};
}

void Auditing::observe(const Event& event) {
  const uint16_t epoch = ledger_.epoch();
  writer_.add(event, ledger_.files.value(epoch), ledger_.deletes.value(epoch));
}

void Auditing::end() {
  start();  // a run that could not begin has events for audit.file too
  writer_.close();
  if (const auto last = copy_ ? copy_->close() : std::nullopt) {
    log_warning("nothing reads audit.file; `berm log " + run_id_ + " --json --after " +
                std::to_string(*last) + "` has the rest");
  }
  if (const auto cause = failure()) log_error("the audit is incomplete: " + *cause);
  if (const uint64_t dropped = writer_.dropped())
    log_error("the audit lost " + counted(dropped, "event") + " while it could not be written");
}

}  // namespace berm
