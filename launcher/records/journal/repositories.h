#pragma once

// What undo has to know of git directories.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "launcher/records/journal/past.h"

namespace berm {

class Repositories {
 public:
  enum class Part : uint8_t {
    kNone,      // not in a git directory
    kObjects,   // may be in use by another work tree
    kRefs,      // HEAD, refs and the index
    kSettings,  // config and hooks, which can run code
    kOther,
  };
  struct Location {
    Part part = Part::kNone;
    std::string directory;  // the outermost git directory, so that submodules and work trees go with it
    bool is_new = false;    // there was no repository here in the past
  };

  Repositories(View& now, View& then, Disk& disk) : now_(now), then_(then), disk_(disk) {}

  Location locate(const std::string& path);

  // Git works on a HEAD, its branch and its index together. If one of the three `is_restored` and someone
  // has changed another, or packed the refs, since `since_ns`: the path that they changed. Otherwise "".
  std::string moved_on(const std::string& directory,
                       const std::function<bool(const std::string&)>& is_restored, uint64_t since_ns);

 private:
  const Location& enclosing(const std::string& directory);

  View& now_;
  View& then_;
  Disk& disk_;
  std::map<std::string, Location> directories_;
};

}  // namespace berm
