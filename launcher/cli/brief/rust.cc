// rustc, panics, and cargo's tests.

#include "launcher/cli/brief/readers.h"

namespace berm {

std::optional<Finding> read_rustc(const OutputLines& lines, size_t at) {
  const std::string_view line = lines[at];
  const std::string_view arrow = trimmed(line_at(lines, at + 1));
  if (!(line.starts_with("error: ") || line.starts_with("error[")) || !arrow.starts_with("--> "))
    return std::nullopt;
  Finding finding{.type = "CompileError", .location = place_of(arrow.substr(4)).location};
  add_line(finding.message, trimmed(line.substr(5), ": "));
  // What rustc expected is written beside the carets.
  for (at += 2; at < lines.size() && has(lines[at], "|"); ++at) {
    if (!trimmed(lines[at]).starts_with('|') || !has(lines[at], "^")) continue;
    add_line(finding.message, trimmed(lines[at].substr(lines[at].find('^')), "^- "));
    break;
  }
  return finding;
}

std::optional<Finding> read_rust_panic(const OutputLines& lines, size_t at) {
  constexpr std::string_view kPanicked = " panicked at ";
  if (!lines[at].starts_with("thread '") || !has(lines[at], kPanicked)) return std::nullopt;
  std::string_view rest = lines[at].substr(lines[at].find(kPanicked) + kPanicked.size());
  Finding finding{.type = "Panic"};
  if (rest.starts_with('\'')) {
    // Before Rust 1.73, the message came first, in quotes, and could run over several lines.
    rest.remove_prefix(1);
    for (const size_t last = at + kNearby; !has(rest, "', ") && at < last; rest = line_at(lines, ++at)) {
      add_line(finding.message, rest);
    }
    const size_t close = rest.rfind("', ");
    add_line(finding.message, rest.substr(0, close));
    if (close != std::string_view::npos) finding.location = place_of(rest.substr(close + 3)).location;
    return finding;
  }
  finding.location = place_of(rest).location;
  for (++at; !line_at(lines, at).empty(); ++at) {
    if (lines[at].starts_with("note: ") || lines[at] == "stack backtrace:") break;
    add_line(finding.message, lines[at]);
  }
  return finding;
}

std::optional<Finding> read_rust_test(const OutputLines& lines, size_t at) {
  const auto is_title = [](std::string_view line) {
    return line.starts_with("---- ") && line.ends_with(" stdout ----");
  };
  if (!is_title(lines[at]) || line_at(lines, at - 2) != "failures:") return std::nullopt;
  const std::string_view title = lines[at].substr(5);
  Finding finding{.type = "TestFailure"};
  for (++at; at < lines.size() && !is_title(lines[at]) && lines[at] != "failures:"; ++at) {
    if (std::optional<Finding> panic = read_rust_panic(lines, at)) {
      finding.location = panic->location;
      finding.message = panic->message;
      break;
    }
    add_line(finding.message, lines[at]);
  }
  finding.test = title.substr(0, title.rfind(" stdout"));
  return finding;
}

}  // namespace berm
