#include "launcher/records/journal/undo_journal.h"

#include "launcher/base/printing/diagnostics.h"
#include "policy/model/policy.h"
#include "policy/support/error.h"

namespace berm {

std::optional<KeepFailure> UndoJournal::record(const Operation& operation) {
  if (!recorder_ && !cannot_begin_) {
    try {
      lock_ = begin_run(record_);
      recorder_ = std::make_unique<Recorder>(
          record_.directory, StoreOptions{.max_size = Policy::Undo().max_size, .of_undo = true});
    } catch (const Error& error) {
      cannot_begin_ = {EIO, error.what()};
    }
  }
  return recorder_ ? recorder_->record(operation) : cannot_begin_;
}

std::string UndoJournal::change(Operation operation, bool precious, const std::function<int()>& make) {
  operation.id = ++changes_;
  operation.regardless = !precious;
  operation.expendable = !precious;
  if (const auto failure = record(operation)) {
    if (precious) return "its present version cannot be kept: " + failure->reason;
    gap_ = failure->reason;
  }
  const int error = make();
  // A write that fails may have done half its work.
  if (recorder_) recorder_->finish(operation.id, operation.id, operation.op == Op::kWrite ? 0 : error);
  return error == 0 ? "" : error_text(error);
}

std::vector<std::string> UndoJournal::gaps() {
  if (!gap_.empty()) return {gap_};
  return recorder_ ? recorder_->evictions() : std::vector<std::string>();
}

std::string UndoJournal::close(int exit_code) {
  if (!recorder_) return "";
  recorder_->close();
  try {
    end_run(record_, exit_code);
  } catch (const Error& error) {
    // It reads as an undo that was killed, and the report is still due.
    log_debug(error.what());
  }
  return record_.id;
}

}  // namespace berm
