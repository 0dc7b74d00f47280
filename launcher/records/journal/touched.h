#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "launcher/records/journal/format.h"

namespace berm {

// What the recorder remembers of a path that the run has changed. With nothing remembered it keeps more and
// evicts less, so forgetting is always safe.
struct Touch {
  Identity identity;           // unknown, and zero, for a file that was only made
  bool rewritten = false;      // its content is the run's own, and what it was before has been kept
  bool no_attributes = false;  // the run made it and has set no metadata
  bool measured = false;       // the length and digest of what it was before have been recorded
  bool overwritable = false;   // it has been opened since its last imprint, and not only for appending
  bool unwatched = false;      // it may be scratch, which changes unseen
  uint64_t command = 0;        // the command that needs no further version of it
  uint64_t author = 0;         // the command that changed it last

  Version version;                  // the last copy
  uint64_t copied_change_time = 0;  // the file's change time then, or 0 if a change might not have moved it

  // Not 0 while an imprint is due, and different after each change.
  uint64_t due = 0;
  // By the last imprint, if none is due.
  uint64_t left_size = 0;
  int64_t left_modified_ns = 0;
};

// The existing paths that a run has changed, up to a bound. Not thread-safe.
class TouchedPaths {
 public:
  // Paths from the top of a tree, which is "" itself.
  using Branch = std::vector<std::pair<std::string, Touch>>;

  // A blank one if the path is not known, or now names another file.
  Touch find(const std::string& path, const Identity& identity) const;
  Touch* at(const std::string& path);
  // With `changed`, an imprint becomes due.
  void set(const std::string& path, Touch touch, bool changed);

  // Removes a path and all beneath it.
  Branch take(const std::string& path);
  void put(const std::string& path, const Branch& branch);

  std::map<std::string, Touch>& all() { return paths_; }

  // The paths whose imprints have become due since the last call, some of them more than once.
  std::vector<std::string> take_due() { return std::move(due_); }
  bool has_due() const { return !due_.empty(); }

 private:
  void forget_imprinted();

  std::map<std::string, Touch> paths_;
  std::vector<std::string> due_;
  size_t bytes_ = 0;
  uint64_t changes_ = 0;
  uint64_t next_forgetting_ = 0;
};

}  // namespace berm
