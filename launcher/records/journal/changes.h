#pragma once

// What a run did to files, for people to read:
//
//   const ChangeSummary summary = for_each_change(run, {}, [](const ChangedFile& file) { … });
//
// The old side of each file comes from the run's journal. The new side comes from the disk, or from the
// journal of an undo that has since taken the change back.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/runs/runs.h"

namespace berm {

struct ChangedFile {
  enum class Status : uint8_t { kAdded, kDeleted, kModified, kRenamed };

  Status status = Status::kModified;
  std::string path;      // absolute, as raw bytes
  std::string old_path;  // of a renamed file
  mode_t old_mode = 0;   // with the type's bits; 0 if there was no file
  mode_t new_mode = 0;
  uint64_t old_size = 0;
  uint64_t new_size = 0;
  uint64_t command = 0;  // with ChangeOptions::by_command; 0 is the program itself

  bool binary = false;
  uint64_t added_lines = 0;
  uint64_t removed_lines = 0;
  // A unified diff from its "---" line on; empty if no line of text differs. Unless ChangeOptions::raw is
  // set it is valid UTF-8 with no control character but newline and tab.
  std::string patch;
  // What deserves a look, or why there is no patch: "new executable", "changed CI script".
  std::vector<std::string> notes;
};

// "added", "deleted", "modified" or "renamed".
const char* name_for(ChangedFile::Status status);

struct ChangeOptions {
  std::vector<std::string> paths;  // real paths to keep to; none for all
  uint64_t from = 0;               // only the changes from this event on
  uint64_t until = 0;              // and before this one, unless it is 0
  bool undoable = false;           // the new side is the tree as it is, even after an undo
  bool by_command = false;         // what each command changed, in order, rather than the net change
  bool git_internals = false;      // also a git directory's objects, refs, index and logs
  bool raw = false;                // patches hold the files' exact bytes
};

struct ChangeSummary {
  uint64_t git_internals = 0;         // changed files that were left out
  std::vector<std::string> warnings;  // escaped sentences
};

// Calls `visit` in order of path, and last for the scratch that is gone for good. A directory is included
// only if nothing beneath it is. Throws Error if the journal was dropped, is damaged or is of a newer format.
ChangeSummary for_each_change(const RunRecord& run, const ChangeOptions& options,
                              const std::function<void(const ChangedFile&)>& visit);

}  // namespace berm
