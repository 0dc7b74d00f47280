#include "launcher/records/journal/undo_journal.h"

#include "policy/model/policy.h"
#include "policy/support/error.h"

namespace berm {

UndoJournal::UndoJournal(const RunRecord& undone, std::vector<std::string> command)
    : record_{.workspace = undone.workspace,
              .command = std::move(command),
              .agent = "berm",
              .undoes = undone.id,
              .keep_ns = undone.keep_ns} {}

std::optional<KeepFailure> UndoJournal::record(const Operation& operation) {
  if (!recorder_ && !cannot_begin_) {
    try {
      lock_ = begin_run(record_);
      recorder_ = std::make_unique<Recorder>(
          record_.directory, StoreOptions{.max_size = Policy::Undo().max_size, .evicts = false});
    } catch (const Error& error) {
      cannot_begin_ = {EIO, error.what()};
    }
  }
  return recorder_ ? recorder_->record(operation) : cannot_begin_;
}

std::string UndoJournal::change(Operation operation, bool precious, const std::function<int()>& make) {
  operation.id = ++changes_;
  operation.regardless = !precious;
  if (const auto failure = record(operation)) {
    if (precious) return "its present version cannot be kept: " + failure->reason;
    gap_ = failure->reason;
  }
  const int error = make();
  // A write that fails may have done half its work.
  if (recorder_) recorder_->finish(operation.id, operation.id, operation.op == Op::kWrite ? 0 : error);
  return error == 0 ? "" : error_text(error);
}

std::string UndoJournal::close(int exit_code) {
  if (!recorder_) return "";
  recorder_->close();
  end_run(record_, exit_code);
  return record_.id;
}

}  // namespace berm
