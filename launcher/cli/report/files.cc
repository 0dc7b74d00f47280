#include "launcher/cli/report/files.h"

#include "launcher/cli/report/digest.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLongestLine = 500;
constexpr size_t kLinesInADiff = 400;
constexpr size_t kBytesOfDiffs = 2'000'000;
constexpr size_t kMarkupOfALine = 26;

}  // namespace

void ReportedFiles::add(ReportedFile file, std::string_view patch) {
  if (++total > RunDigest::kMaxRows) return;
  // The two lines before the first hunk only repeat the name.
  if (patch.starts_with("--- ")) patch.remove_prefix(patch.find("\n@@") + 1);
  while (!patch.empty()) {
    const std::string_view line = take_until(patch, '\n');
    if (file.diff.size() < kLinesInADiff && diff_bytes < kBytesOfDiffs) {
      file.diff.push_back(clipped(std::string(line), kLongestLine));
      diff_bytes += file.diff.back().size() + kMarkupOfALine;
    } else {
      ++file.lines_left_out;
    }
  }
  files.push_back(std::move(file));
}

}  // namespace berm
