#pragma once

// What the source files of Past share.

#include "launcher/records/journal/past.h"
#include "policy/engine/hash.h"

namespace berm {

// A file that has, or once had, several names.
struct Past::Shared {
  std::unique_ptr<PackedFile> file;
  // As it was first met, which is how a name that no step mentions must still find it.
  uint64_t latest_size = 0;
  int64_t latest_modified_ns = 0;
  Meddler meddler = Meddler::kNobody;  // through any of its names
};

// A name. Renaming moves the node, and so all that is beneath it.
struct Past::Node {
  // What has come between the node as it stands and the next step to be rewound on it. The greatest counts.
  enum class Since : uint8_t { kUnknown, kNothing, kOtherCommand, kStranger };
  struct ByName {
    using is_transparent = void;
    static std::string_view of(ShortPath path) { return path.name(); }
    static std::string_view of(std::string_view name) { return name; }
    bool operator()(const auto& a, const auto& b) const { return of(a) < of(b); }
  };
  using Children = std::map<ShortPath, Node, ByName>;

  PackedFile own;  // unless it is `shared`
  ShortPath home;  // this name's path in the later view, if it is there
  std::unique_ptr<Children> children;
  // How a step that keeps no content found the file, if that step was rewound last. Since then, git may
  // have refreshed its index, which changes bytes and nothing that is staged.
  uint64_t found_as = 0;
  uint32_t shared = 0;
  uint32_t checked : 23 = 0;  // one more than the chapter of the step that was rewound last
  Since since : 3 = Since::kUnknown;
  Meddler meddler : 3 = Meddler::kNobody;
  bool timed : 1 = false;  // a directory whose old modification time is known

  bool exists() const { return shared != 0 || own.exists(); }
  bool is_directory() const { return own.is_directory(); }
};

// Enough to tell a file that an undo has put back.
inline uint64_t outline_of(const FileState& state) {
  return state.is_leaf() ? mix(mix(state.mode, state.size), static_cast<uint64_t>(state.modified_ns))
                         : state.mode;
}

}  // namespace berm
