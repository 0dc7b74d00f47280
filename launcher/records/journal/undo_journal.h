#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "launcher/records/journal/recorder.h"

namespace berm {

// The record that an undo keeps of its own changes. It is begun by the first of them.
class UndoJournal {
 public:
  explicit UndoJournal(RunRecord record) : record_(std::move(record)) {}

  // Records the operation, then has `make` perform it and return 0 or an errno. If the undo's own store has
  // no room, the change is still made unless it is `precious`: what it destroys is then only what the user
  // asked to be rid of. Returns why it was not made, or "".
  std::string change(Operation operation, bool precious, const std::function<int()>& make);

  // The id of the record, or "" if there is none.
  std::string close(int exit_code);
  // Gives up what was kept and is not precious, until `bytes` are freed. Returns whether there was any.
  bool free_room(uint64_t bytes) { return recorder_ && recorder_->free_room(bytes); }
  // Why some changes cannot be taken back.
  std::vector<std::string> gaps();

 private:
  std::optional<KeepFailure> record(const Operation& operation);

  RunRecord record_;
  Fd lock_;
  std::unique_ptr<Recorder> recorder_;
  std::optional<KeepFailure> cannot_begin_;
  uint64_t changes_ = 0;
  std::string gap_;
};

}  // namespace berm
