#pragma once

// A workspace whose changes go through a real Recorder, as they would in a run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "launcher/records/journal/recorder.h"
#include "launcher/records/journal/undo.h"
#include "tests/harness/sandbox.h"

namespace berm::test {

// Relative path to type, mode, time, content, attributes and first name of the same file.
using Snapshot = std::map<std::string, std::string>;

// The entries that differ, for a failure's message; "" if none does.
std::string differences(const Snapshot& expected, const Snapshot& actual);

class Workbench : public Sandbox {
 public:
  explicit Workbench(const Variant& variant = {});
  ~Workbench() override;

  void begin(StoreOptions options = {});
  void end();
  void switch_runs();  // sets the present run aside, for the one that was set aside before
  void kill();         // leaves the run as kill -9 would

  // Each returns 0 or the errno, of the recorder's refusal or else of the call. Names that begin "~/" are
  // scratch.
  int put(const std::string& name, const std::string& content, bool append = false);
  int erase(const std::string& name);
  int move(const std::string& from, const std::string& to, unsigned flags = 0);
  int move_by_copying(const std::string& from, const std::string& to);  // out of scratch, as mv does
  int link(const std::string& from, const std::string& to);
  int mkdir(const std::string& name);
  int symlink(const std::string& text, const std::string& name);
  int chmod(const std::string& name, mode_t mode);
  int change(Op op, const std::string& target, const std::string& destination,
             const std::function<int()>& call);

  UndoReport undo(const UndoOptions& options = {}, const std::string& id = "");
  // For a run that is still going. The first returns the event to go back to.
  uint64_t checkpoint();
  UndoReport take_back(const UndoOptions& options, const std::string& id = "");
  void end_command() {
    if (recorder_) recorder_->command_ended();
  }
  Snapshot snapshot(bool directory_times = false, const std::string& name = "") const;
  // Waits until the clock that file times come from has ticked since the file changed.
  void let_settle(const std::string& name) const;
  std::string store() const { return run.directory + "/undo"; }

  RunRecord run;
  uint64_t seq = 0;  // of the last change
  uint64_t command = 0;
  bool loses_outcome = false;  // of the next change
  bool never_happens = false;  // the next change is recorded, and its caller dies

 private:
  int copy_in(const std::string& from, const std::string& to);

  Fd lock_;
  std::unique_ptr<Recorder> recorder_;
  std::tuple<RunRecord, uint64_t, Fd, std::unique_ptr<Recorder>> aside_;
};

// The report's skipped paths with their reasons, a line each.
std::string skipped(const UndoReport& report);

}  // namespace berm::test
