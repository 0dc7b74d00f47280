#pragma once

// What recorder.cc and draft.cc share.

#include <optional>
#include <string>
#include <vector>

#include "launcher/records/journal/recorder.h"
#include "policy/support/files.h"

namespace berm {

struct Recorder::Planned {
  Entry entry;
  Touch touch;
  // What is remembered of the names that the step takes away. It is set aside until the outcome is known, so
  // that an outcome which never comes leaves nothing untrue behind.
  TouchedPaths::Branch from_path;
  TouchedPaths::Branch from_destination;
};

// An operation, from before its steps are drafted until its outcome.
struct Recorder::Pending {
  std::string path;
  std::string destination;
  std::vector<Planned> steps;
};

// Turns one operation into steps, keeping versions as it goes.
class Recorder::Draft {
 public:
  Draft(Recorder& recorder, const Operation& operation) : recorder_(recorder), operation_(operation) {}

  void make();

  std::vector<Planned> steps;
  std::optional<KeepFailure> failure;

 private:
  void make_two_ended();
  void leave(const std::string& path, const FileAt& place, const FileState& state);
  void arrive(std::string_view path, std::string_view origin, const FileAt& source, const FileState& state);
  bool arrive_new(const std::string& path, const FileAt& source, const FileState& state, bool is_top);
  std::string origin_of_copy(std::string_view path);
  void note_linked_copy();
  bool copy_in();
  bool is_from_before(const FileState& state);
  std::vector<DirectoryEntry> children(const FileAt& place, const FileState& state);
  FileState look(const FileAt& place);
  void fail(const std::string& what);
  bool is_hopeless() const { return failure && !operation_.regardless; }

  Planned& add(Step step, std::string_view path, FileState state);
  void note_parent(const Operation::End& end);
  void preserve(Step step, std::string_view path, const FileAt& place, FileState state, bool unlinked);
  bool may_unlock(const Entry& entry);
  bool needs_only_length(const Entry& entry, const Touch& touch) const;
  void keep(Entry& entry, Touch& touch, const FileAt& place, bool unlinked);

  Recorder& recorder_;
  const Operation& operation_;
};

}  // namespace berm
