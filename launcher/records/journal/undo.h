#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"

namespace berm {

struct UndoOptions {
  uint64_t to = 0;                 // go back to just before this event; 0 for the whole run
  std::vector<std::string> paths;  // real paths to keep to; none for all
  bool force = false;              // also restore what changed after the run
  bool dry_run = false;
  std::vector<std::string> command;  // for the undo's own record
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
  std::string repository;    // the git directory that it lies in, or ""
};

// "restored", "removed", "moved", "left" or "skipped".
const char* name_for(UndoItem::Result result);

struct UndoReport {
  std::vector<UndoItem> items;  // in order of path
  std::string id;               // of the undo's own record; "" if it changed nothing
  std::vector<std::string> warnings;

  size_t count(UndoItem::Result result) const;
};

// Puts back what a run, or an undo, changed. Nothing of it may still be running. The undo is journalled in
// turn, which lets it be undone, and lets the next attempt carry on if it is interrupted. Throws Error before
// changing anything if the run cannot be undone or a path in `options` was not changed by it.
UndoReport undo_run(const RunRecord& run, const UndoOptions& options);

}  // namespace berm
