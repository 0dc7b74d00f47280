#pragma once

// An imprint says how a run left a path, so that undo can tell whether anyone else has changed it since.

#include <cstdint>
#include <string>
#include <tuple>

#include "launcher/records/journal/disk.h"

namespace berm {

// Reading files takes time from the run, so one Imprinter gives only so many a digest; the rest are judged
// by size and time.
class Imprinter {
 public:
  // `fd` is the file open for reading, or -1.
  Entry imprint(const std::string& path, FileState state, int fd);

 private:
  uint64_t digest_of_database(const std::string& path);

  uint64_t files_left_ = 1024;
  uint64_t bytes_left_ = 16 << 20;
  std::tuple<std::string, uint64_t, uint64_t, uint64_t> last_database_;
  uint64_t last_digest_ = 0;
};

// Goes by content, not by inode or change time: a later run that was undone leaves equal files in new inodes.
bool bears_imprint(const Entry& imprint, const File& file, Disk& disk);

}  // namespace berm
