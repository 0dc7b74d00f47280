#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

struct ReportedFile {
  std::string name;
  std::string kind;                // "added", "deleted" and so on
  std::vector<std::string> notes;  // why it deserves a look
  std::vector<std::string> diff;   // the first lines of its hunks
  uint64_t lines_left_out = 0;
};

// As many of a run's changed files and diffs as one page can show. Every string is escaped.
struct ReportedFiles {
  // Fills in the file's diff from a unified one.
  void add(ReportedFile file, std::string_view patch);

  std::vector<ReportedFile> files;
  uint64_t total = 0;
  size_t diff_bytes = 0;
  std::vector<std::string> remarks;
};

}  // namespace berm
