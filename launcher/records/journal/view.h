#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/records/journal/format.h"

namespace berm {

// Where the bytes of a regular file are to be had.
struct Content {
  enum class Source : uint8_t {
    kNone,  // it is empty, or not a regular file
    kLive,  // on disk at `path`
    kKept,  // `version`, in the store's file `path`
    kLost,  // not kept at this point
  };

  Source source = Source::kNone;
  std::string path;
  Version version;

  bool operator==(const Content&) const = default;
};

struct File {
  FileState state;
  Content content;
};

// The file system at one moment. Paths are absolute, and one that leads through a symlink names nothing.
class View {
 public:
  virtual ~View() = default;
  virtual File look(const std::string& path) = 0;
  virtual std::vector<std::string> names_in(const std::string& directory) = 0;
};

}  // namespace berm
