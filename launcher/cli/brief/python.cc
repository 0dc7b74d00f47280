// Python's tracebacks, unittest and pytest.

#include "launcher/cli/brief/readers.h"

namespace berm {
namespace {

// FILE:LINE of `File "FILE", line LINE`, or "".
std::string python_frame_of(std::string_view line) {
  constexpr std::string_view kOpen = "File \"";
  constexpr std::string_view kMiddle = "\", line ";
  line = trimmed(line);
  const size_t middle = line.starts_with(kOpen) ? line.find(kMiddle, kOpen.size()) : std::string_view::npos;
  if (middle == std::string_view::npos) return "";
  const std::string_view number = line.substr(middle + kMiddle.size());
  return std::string(line.substr(kOpen.size(), middle - kOpen.size())) + ":" +
         std::string(number.substr(0, number.find(',')));
}

// Frames come outermost first, and the innermost of the project's own is wanted.
void pass_python_frame(std::string& location, const std::string& frame) {
  if (!frame.empty() && (location.empty() || is_library(location) || !is_library(frame))) location = frame;
}

bool is_heading(std::string_view line) { return line.ends_with("Traceback (most recent call last):"); }

// Reads from the first frame on, and leaves `at` after the exception's line.
std::optional<Finding> read_frames(const OutputLines& lines, size_t& at) {
  std::string location;
  for (; line_at(lines, at).starts_with(' '); ++at) pass_python_frame(location, python_frame_of(lines[at]));
  Finding finding = exception_of(line_at(lines, at++));
  if (finding.type.empty()) return std::nullopt;
  finding.location = location;
  return finding;
}

// "FAILED FILE::TEST - assert 1 == 2", which is all that --tb=no leaves.
std::optional<Finding> read_pytest_summary(std::string_view line) {
  if (!line.starts_with("FAILED ") && !line.starts_with("ERROR ")) return std::nullopt;
  line.remove_prefix(line.find(' ') + 1);
  const size_t dash = line.find(" - ");
  const std::string_view reason = dash == std::string_view::npos ? "" : line.substr(dash + 3);
  Finding finding = exception_of(reason);
  if (finding.type.empty()) {
    finding = {.type = reason.starts_with("assert") ? "AssertionError" : "TestFailure",
               .message = std::string(reason)};
  }
  finding.test = line.substr(0, dash);
  finding.location = finding.test.substr(0, finding.test.find("::"));
  return finding;
}

bool is_pytest_title(std::string_view line) {
  return line.starts_with('_') && line.ends_with('_') && !line.starts_with("_ _");
}

bool is_pytest_error(std::string_view line) { return line.starts_with("E ") || line == "E"; }

// Reads a run of lines marked "E", and leaves `at` on the last. A syntax error first quotes its place.
Finding read_pytest_error(const OutputLines& lines, size_t& at) {
  const auto text_at = [&lines](size_t index) { return trimmed(lines[index].substr(1)); };
  const std::string frame = python_frame_of(text_at(at));
  while (!frame.empty() && is_pytest_error(line_at(lines, at + 1))) ++at;
  Finding finding = exception_of(text_at(at));
  if (finding.type.empty()) {
    finding.type = text_at(at).starts_with("assert") ? "AssertionError" : "TestFailure";
    add_line(finding.message, text_at(at));
  }
  finding.location = frame;
  while (is_pytest_error(line_at(lines, at + 1))) add_line(finding.message, text_at(++at));
  return finding;
}

// The report of one test runs from its title to the next title or rule. Of a chain of exceptions, the last
// is the one that failed the test.
std::optional<Finding> read_pytest_report(const OutputLines& lines, size_t title) {
  std::optional<Finding> finding;
  std::string location;
  for (size_t at = title + 1; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (is_pytest_title(line) || line.starts_with("===") || line.starts_with("---")) break;
    if (is_pytest_error(line)) {
      finding = read_pytest_error(lines, at);
    } else if (const SourcePlace place = place_of(line);
               has(place.location, ".py:") && !has(place.location, " = ")) {
      pass_python_frame(location, place.location);
    }
  }
  if (!finding) return std::nullopt;
  if (finding->location.empty()) finding->location = location;
  finding->test = trimmed(trimmed(lines[title], "_"));
  return finding;
}

}  // namespace

std::optional<Finding> read_traceback(const OutputLines& lines, size_t at) {
  // A syntax error in the main program comes with no heading.
  if (is_heading(lines[at])) {
    ++at;
  } else if (!lines[at].starts_with("  File \"") || line_at(lines, at - 1).starts_with(' ')) {
    return std::nullopt;
  }
  std::optional<Finding> finding = read_frames(lines, at);
  std::optional<Finding> cause = finding;
  bool chained = false;
  while (finding && has(line_at(lines, at + 1), " above exception") && is_heading(line_at(lines, at + 3))) {
    at += 4;
    finding = read_frames(lines, at);
    chained = true;
  }
  if (!finding) return cause;
  if (chained)
    add_line(finding->message, "after " + cause->type + " at " + cause->location + ": " + cause->message);
  return finding;
}

std::optional<Finding> read_unittest(const OutputLines& lines, size_t at) {
  const std::string_view line = lines[at];
  if (!line.starts_with("FAIL: ") && !line.starts_with("ERROR: ")) return std::nullopt;
  if (!line_at(lines, at - 1).starts_with("======")) return std::nullopt;
  // The first line of the test's docstring may come before the rule.
  const size_t heading = is_heading(line_at(lines, at + 2)) ? at + 2 : at + 3;
  std::optional<Finding> finding = heading < lines.size() ? read_traceback(lines, heading) : std::nullopt;
  if (finding) finding->test = line.substr(line.find(' ') + 1);
  return finding;
}

std::optional<Finding> read_pytest(const OutputLines& lines, size_t at) {
  if (!lines[at].starts_with("===")) return std::nullopt;
  const std::string_view section = trimmed(lines[at], "= ");
  if (section == "FAILURES" || section == "ERRORS") {
    if (!is_pytest_title(line_at(lines, at + 1))) return std::nullopt;
    if (!is_heading(line_at(lines, at + 2))) return read_pytest_report(lines, at + 1);
    return read_traceback(lines, at + 2);  // --tb=native
  }
  if (section != "short test summary info") return std::nullopt;
  for (size_t next = at + 1; next < at + kNearby; ++next) {
    if (auto finding = read_pytest_summary(line_at(lines, next))) return finding;
  }
  return std::nullopt;
}

}  // namespace berm
