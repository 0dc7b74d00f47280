// Node's uncaught errors, and both reporters of its test runner.

#include "launcher/cli/brief/readers.h"

namespace berm {
namespace {

// FILE:LINE of "at NAME (FILE:LINE:COLUMN)" or "at FILE:LINE:COLUMN". Node's own modules give "".
std::string frame_of(std::string_view line) {
  line = trimmed(line);
  for (const std::string_view word : {"at ", "async "}) {
    if (line.starts_with(word)) line.remove_prefix(word.size());
  }
  if (const size_t open = line.find(" ("); open != std::string_view::npos) line.remove_prefix(open + 2);
  return place_of(line).location;
}

bool is_frame(std::string_view line) { return line.starts_with("  ") && trimmed(line).starts_with("at "); }

// Frames come innermost first.
void pass_frame(std::string& location, const std::string& frame) {
  if (!frame.empty() && (location.empty() || (is_library(location) && !is_library(frame)))) location = frame;
}

std::optional<Finding> read_tap_failure(const OutputLines& lines, size_t at) {
  const std::string_view title = trimmed(lines[at]);
  if (has(title, "# TODO") || trimmed(line_at(lines, at + 1)) != "---") return std::nullopt;
  Finding finding{.type = "TestFailure"};
  if (const size_t dash = title.find(" - "); dash != std::string_view::npos)
    finding.test = title.substr(dash + 3);
  const size_t margin = lines[at + 1].find('-');
  std::string declared;
  std::string_view key;
  for (at += 2; at < lines.size() && trimmed(lines[at]) != "..."; ++at) {
    std::string_view value = trimmed(lines[at]);
    if (lines[at].find_first_not_of(' ') == margin) {
      key = value.substr(0, value.find(':'));
      value = trimmed(value.substr(key.size()), ": '\"");
      if (value == "|-") continue;
    }
    if (key == "error") add_line(finding.message, value);
    if (key == "name" && !value.empty()) finding.type = value;
    if (key == "location") declared = place_of(value).location;
    if (key == "stack") pass_frame(finding.location, frame_of(value));
  }
  if (finding.location.empty()) finding.location = declared;
  return finding;
}

}  // namespace

std::optional<Finding> read_node_error(const OutputLines& lines, size_t at) {
  if (!has(lines[at], "Error") && !has(lines[at], "Exception")) return std::nullopt;
  Finding finding = exception_of(trimmed(lines[at]));
  if (!finding.type.ends_with("Error") && !finding.type.ends_with("Exception")) return std::nullopt;
  size_t next = at + 1;
  for (; !is_frame(line_at(lines, next)); ++next) {
    if (next == at + kNearby) return std::nullopt;
    add_line(finding.message, line_at(lines, next));
  }
  for (; is_frame(line_at(lines, next)); ++next) pass_frame(finding.location, frame_of(lines[next]));
  // Above the error come its place, its line of source and a caret. A syntax error has no frame of its own.
  for (const size_t back : {3, 4}) {
    const SourcePlace place = place_of(line_at(lines, at - back));
    if (place && has(lines[at - back + 2], "^") &&
        (finding.location.empty() || !is_library(place.location))) {
      finding.location = place.location;
    }
  }
  return finding;
}

std::optional<Finding> read_node_test(const OutputLines& lines, size_t at) {
  constexpr std::string_view kCross = "✖ ";
  const std::string_view line = trimmed(lines[at]);
  if (line.starts_with("not ok ")) return read_tap_failure(lines, at);
  if (!line.starts_with(kCross) || !line.ends_with("ms)") || at + 1 == lines.size()) return std::nullopt;
  std::optional<Finding> finding = read_node_error(lines, at + 1);
  if (finding)
    finding->test = line.substr(0, line.rfind(" (")).substr(std::min(kCross.size(), line.rfind(" (")));
  return finding;
}

}  // namespace berm
