#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/gate/changed_files.h"
#include "policy/engine/action.h"

namespace berm {

// How far apart a set of files lies.
class Spread {
 public:
  void add(std::string_view file);
  void add(const Spread& other);

  // The deepest directory that holds them all.
  const std::string& parent() const { return parent_; }
  // How many directories lie between `parent()` and the deepest file: 0 for the files of one directory.
  uint64_t depth() const;

 private:
  void widen(std::string_view directory, uint64_t levels);

  std::string parent_;    // empty while there are no files
  uint64_t deepest_ = 0;  // in directories below "/"
};

// The guarded files that one command has changed.
class Footprint {
 public:
  struct Reach {
    bool allowed = true;
    Spread spread;  // with the change
  };

  // Before a change. Until settle(), its files count against concurrent changes. A change is allowed if the
  // span stays within `max_depth` or grows no deeper. The span starts over when `epoch` moves on.
  Reach reserve(uint64_t change, const Action& action, uint64_t max_depth, uint16_t epoch);
  // After any change, reserved or not.
  void settle(uint64_t change, const Action& action, bool happened);

  // Unsettled changes count, since a process can exit before the supervisor has settled its last one.
  uint64_t files() const;

 private:
  // An Action's paths are only views.
  struct Pending {
    uint64_t change;
    Spread spread;
    Action action;
    std::string target;
    std::string destination;
  };

  Spread spread_;
  uint16_t epoch_ = 0;
  std::vector<Pending> pending_;
  ChangedFiles files_;
};

}  // namespace berm
