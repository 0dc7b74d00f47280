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
  bool rewritten = false;      // its content is no longer that from before the run
  bool no_attributes = false;  // the run made it and has set no metadata
  uint64_t command = 0;        // the command that made it, or for which it was last kept

  Version version;  // the last copy
  bool version_is_first = false;
  uint64_t copied_change_time = 0;  // the file's change time then, or 0 if a change might not have moved it
};

// The existing paths that a run has changed, up to a bound. Not thread-safe.
class TouchedPaths {
 public:
  // Paths from the top of a tree, which is "" itself.
  using Branch = std::vector<std::pair<std::string, Touch>>;

  // A blank one if the path is not known, or now names another file.
  Touch find(const std::string& path, const Identity& identity) const;
  void set(const std::string& path, const Touch& touch);

  // Removes a path and all beneath it.
  Branch take(const std::string& path);
  void put(const std::string& path, const Branch& branch);

  const std::map<std::string, Touch>& all() const { return paths_; }

 private:
  std::map<std::string, Touch> paths_;
  size_t bytes_ = 0;
};

}  // namespace berm
