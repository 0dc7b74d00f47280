#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/engine/action.h"

namespace berm {

// How far apart a set of files lies.
class Span {
 public:
  void add(std::string_view file);
  void add(const Span& other);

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
    Span span;  // with the change
  };

  // Before a change. Until settle(), its files count against concurrent changes. A change is allowed if the
  // span stays within `max_depth` or grows no deeper. The span starts over when `epoch` moves on.
  Reach reserve(uint64_t change, const Action& action, uint64_t max_depth, uint16_t epoch);
  // After any change, reserved or not.
  void settle(uint64_t change, const Action& action, bool happened);

  // A file that the command made and removed again is left out, and a renamed file counts once. Unsettled
  // changes count, since a process can exit before the supervisor has settled its last one.
  uint64_t files() const;

 private:
  using Files = std::unordered_map<uint64_t, bool>;  // by the hash of each path: whether the command made it

  // What a change does to the set of files.
  struct Touch {
    explicit Touch(const Action& action);
    void apply(Files& files) const;

    Op op;
    bool touches;   // a guarded target
    bool arrives;   // at a guarded destination
    bool replaces;  // what was there
    uint64_t target;
    uint64_t destination;
  };
  struct Pending {
    uint64_t change;
    Span span;
    Touch touch;
  };

  Span span_;
  uint16_t epoch_ = 0;
  std::vector<Pending> pending_;
  Files files_;
};

}  // namespace berm
