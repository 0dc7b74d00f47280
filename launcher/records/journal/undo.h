#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"

namespace berm {

struct UndoOptions {
  uint64_t to = 0;                  // go back to just before this event; 0 for the whole run
  std::optional<uint64_t> command;  // only this command's changes; 0 is the program itself
  std::vector<std::string> paths;   // real paths to keep to; none for all
  bool force = false;  // also restore what others have changed, and what is sound of a damaged run
  bool dry_run = false;
  std::vector<std::string> words;  // the command line in the undo's own record
  std::function<void(size_t done, size_t total)> progress;
};

struct UndoItem {
  enum class Result : uint8_t {
    kRestored,
    kRemoved,
    kMoved,    // back from `from`
    kLeft,     // rightly so: a new directory that holds scratch files
    kSkipped,  // should have been restored, and was not
  };

  Result result = Result::kRestored;
  std::string path;
  bool directory = false;
  std::string from;
  std::string reason;        // an escaped phrase, for kLeft and kSkipped
  bool needs_force = false;  // --force would lift the reason
  std::string undo_first;    // the id of another run whose change is in the way, or ""
  std::string repository;    // the git directory that it lies in, or ""
};

// "restored", "removed", "moved", "left" or "skipped".
const char* name_for(UndoItem::Result result);

struct UndoReport {
  std::deque<UndoItem> items;  // in order of path
  std::string id;              // of the undo's own record; "" if it changed nothing
  std::string workspace;       // where it is now
  // Escaped sentences.
  std::vector<std::string> damage;
  std::vector<std::string> warnings;

  size_t count(UndoItem::Result result) const;
  // Whether all that was asked for is back.
  bool complete() const;
};

// Puts back what a run, or an undo, changed. The run must have ended, or be at a `standstill`. The undo is
// journalled in turn, which lets it be undone, and lets the next attempt carry on if it is interrupted.
// Throws Error before changing anything if the run cannot be undone or a path in `options` was not changed by
// it.
UndoReport undo_run(const RunRecord& run, const UndoOptions& options,
                    const std::optional<Standstill>& standstill = std::nullopt);

}  // namespace berm
