#pragma once

// What past.cc and past_differences.cc share.

#include "launcher/records/journal/past.h"

namespace berm {

// A file, whatever its names.
struct Past::Object : File {
  // As it was first met, which is how a name that no step mentions must still find it.
  uint64_t latest_size = 0;
  int64_t latest_modified_ns = 0;
};

// A name. Renaming moves the node, and so all that is beneath it.
struct Past::Node {
  std::shared_ptr<Object> object;  // null if there is no file
  std::string home;                // this name's path in the later view, or "" if it is not there
  std::map<std::string, std::unique_ptr<Node>, std::less<>> children;

  const Chapter* checked = nullptr;
  const Chapter* sealed = nullptr;
  bool seal_holds = false;
  bool changed_later = false;
  bool timed = false;  // a directory whose old modification time is known

  bool is_directory() const { return object && object->state.is_directory(); }
  bool has(const Identity& identity) const { return object && object->state.identity == identity; }
};

}  // namespace berm
