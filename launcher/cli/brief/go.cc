// The go command's builds and tests, and panics.

#include "launcher/cli/brief/readers.h"

namespace berm {
namespace {

// What a test logs is indented, and starts with its place.
SourcePlace logged_at(std::string_view line) {
  SourcePlace place = line.starts_with("    ") ? place_of(trimmed(line)) : SourcePlace();
  return has(place.location, ".go:") ? place : SourcePlace();
}

void read_log(const OutputLines& lines, size_t at, Finding& finding) {
  const SourcePlace place = logged_at(lines[at]);
  finding.location = place.location;
  add_line(finding.message, place.rest);
  for (++at; line_at(lines, at).starts_with("    ") && !has(lines[at], "--- "); ++at)
    add_line(finding.message, lines[at]);
}

}  // namespace

std::optional<Finding> read_go_build(const OutputLines& lines, size_t at) {
  std::string_view line = lines[at];
  if (!has(line, ".go:")) return std::nullopt;
  if (line.starts_with("vet: ")) line.remove_prefix(5);
  const SourcePlace place = place_of(line);
  // The log package prints FILE:LINE too, but with no column.
  if (!has(place.location, ".go:") || has(place.location, " ") || line.starts_with('\t')) return std::nullopt;
  const std::string_view after = line.substr(place.location.size());
  if (after.size() < 2 || after[0] != ':' || after[1] < '0' || after[1] > '9') return std::nullopt;
  Finding finding{.type = "CompileError", .location = place.location};
  add_line(finding.message, place.rest);
  for (++at; line_at(lines, at).starts_with('\t'); ++at) add_line(finding.message, lines[at]);
  return finding;
}

std::optional<Finding> read_go_panic(const OutputLines& lines, size_t at) {
  if (!lines[at].starts_with("panic: ") && !lines[at].starts_with("fatal error: ")) return std::nullopt;
  const std::string_view reason = lines[at].substr(lines[at].find(": ") + 2);
  size_t stack = at + 1;
  for (; !line_at(lines, stack).starts_with("goroutine "); ++stack) {
    if (stack == at + kNearby) return std::nullopt;
  }
  Finding finding{.type = "Panic"};
  add_line(finding.message, reason.substr(0, reason.rfind(" [recovered")));
  // A frame is a function and, indented beneath it, its place.
  for (++stack; finding.location.empty() && !line_at(lines, stack).empty(); ++stack) {
    const std::string_view function = lines[stack - 1];
    const bool is_runtime = function.starts_with("runtime.") || function.starts_with("testing.") ||
                            function.starts_with("panic(");
    const SourcePlace place =
        lines[stack].starts_with('\t') ? place_of(trimmed(lines[stack])) : SourcePlace();
    if (!is_runtime && !is_library(place.location)) finding.location = place.location;
  }
  return finding;
}

std::optional<Finding> read_go_test(const OutputLines& lines, size_t at) {
  constexpr std::string_view kFail = "--- FAIL: ";
  const auto is_failure = [&](size_t index) { return trimmed(line_at(lines, index)).starts_with(kFail); };
  if (!is_failure(at)) return std::nullopt;
  // A failed subtest is listed beneath its parent, and under -v among those that passed.
  for (size_t next = at + 1; trimmed(line_at(lines, next)).starts_with("--- ") && lines[next][0] == ' ';
       ++next) {
    if (is_failure(next) && lines[next].find('-') > lines[at].find('-')) at = next;
  }
  const std::string_view title = trimmed(lines[at]).substr(kFail.size());
  const std::string_view name = title.substr(0, title.find(' '));
  Finding finding{.type = "TestFailure"};
  if (logged_at(line_at(lines, at + 1))) {
    read_log(lines, at + 1, finding);
  } else if (auto panic = at + 1 < lines.size() ? read_go_panic(lines, at + 1) : std::nullopt) {
    finding = std::move(*panic);
  } else {
    // Under -v the log comes as it is made, after a line that names the test.
    for (size_t start = at; finding.location.empty() && start-- > 0;) {
      const bool names_it =
          lines[start].starts_with("=== ") && lines[start].ends_with(" " + std::string(name));
      if (names_it && logged_at(lines[start + 1])) read_log(lines, start + 1, finding);
    }
  }
  finding.test = name;
  return finding;
}

}  // namespace berm
