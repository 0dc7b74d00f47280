#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "launcher/records/journal/format.h"

namespace berm {

// Where the bytes of a regular file are to be had.
struct Content {
  enum class Source : uint8_t {
    kNone,  // it is empty, or not a regular file
    kLive,  // on disk at `path`
    kKept,  // `version`, in `store`
    kLost,  // not kept at this point
  };

  Source source = Source::kNone;
  std::string path;
  const std::string* store = nullptr;  // its History's
  Version version;
  bool is_start = false;      // only the start of those bytes is meant, because the rest was appended
  uint64_t start_digest = 0;  // 0 if none was taken

  bool operator==(const Content&) const = default;
};

struct File {
  FileState state;
  Content content;
};

// A File in a quarter of the memory, for an undo holds one for each path.
class PackedFile : public FileMode {
 public:
  PackedFile() = default;
  explicit PackedFile(const File& file) { *this = file; }
  PackedFile& operator=(const File& file);
  File unpacked() const;

 private:
  uint32_t size_ = 0;
  std::unique_ptr<char[]> bytes_;
};

// The file system at one moment. Paths are absolute, and one that leads through a symlink names nothing.
class View {
 public:
  virtual ~View() = default;
  virtual File look(const std::string& path) = 0;
  virtual std::vector<std::string> names_in(const std::string& directory) = 0;
};

}  // namespace berm
