// gcc, clang, their linkers, and GoogleTest.

#include "launcher/cli/brief/readers.h"

namespace berm {
namespace {

// An error inside a library's template is the fault of the line that instantiated it. gcc lists such lines
// before the error, and clang after it.
std::string instantiated_from(const OutputLines& lines, size_t error) {
  std::string location;
  for (size_t back = 1; back <= kNearby && has(line_at(lines, error - back), " required "); ++back) {
    const SourcePlace place = place_of(lines[error - back]);
    if (place && !is_library(place.location)) location = place.location;
  }
  for (size_t at = error + 1; location.empty() && at < error + kNearby; ++at) {
    const SourcePlace place = place_of(line_at(lines, at));
    if (place.rest.starts_with("error")) break;
    if (place.rest.starts_with("note: in instantiation") && !is_library(place.location))
      location = place.location;
  }
  return location;
}

}  // namespace

std::optional<Finding> read_compiler(const OutputLines& lines, size_t at) {
  if (!has(lines[at], "error: ")) return std::nullopt;
  const SourcePlace place = place_of(lines[at]);
  if (!place.rest.starts_with("error: ") && !place.rest.starts_with("fatal error: ")) return std::nullopt;
  Finding finding{.type = "CompileError", .location = place.location};
  add_line(finding.message, place.rest.substr(place.rest.find(':') + 1));
  if (is_library(place.location)) {
    if (std::string cause = instantiated_from(lines, at); !cause.empty()) finding.location = std::move(cause);
  }
  return finding;
}

std::optional<Finding> read_linker(const OutputLines& lines, size_t at) {
  constexpr std::string_view kComplaints[] = {
      ": undefined reference to ", ": multiple definition of ",
      ": error: undefined symbol: ", ": error: duplicate symbol: ", ": cannot find -l"};
  const std::string_view line = lines[at];
  for (const std::string_view complaint : kComplaints) {
    const size_t start = line.find(complaint);
    if (start == std::string_view::npos) continue;
    std::string_view source = line.substr(0, start);
    if (const size_t tool = source.find(": "); tool != std::string_view::npos) source.remove_prefix(tool + 2);
    Finding finding{.type = "LinkError", .location = place_of(source).location};
    // Without debugging information there is a file and a section, but no line.
    if (finding.location.empty() && has(source, ":(")) finding.location = source.substr(0, source.find(":("));
    add_line(finding.message, line.substr(start + (complaint.starts_with(": error: ") ? 9 : 2)));
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> read_googletest(const OutputLines& lines, size_t at) {
  if (!lines[at].ends_with(": Failure")) return std::nullopt;
  const SourcePlace place = place_of(lines[at]);
  if (place.rest != "Failure" && lines[at] != "unknown file: Failure") return std::nullopt;
  constexpr std::string_view kFailed = "[  FAILED  ] ";
  Finding finding{.type = "TestFailure", .location = place.location};
  bool in_message = true;
  for (++at; at < lines.size() && !lines[at].starts_with(kFailed); ++at) {
    in_message = in_message && !lines[at].ends_with(": Failure");
    if (in_message) add_line(finding.message, lines[at]);
  }
  if (at < lines.size()) {
    const std::string_view name = lines[at].substr(kFailed.size());
    finding.test = name.substr(0, name.find_first_of(" ,"));
  }
  return finding;
}

}  // namespace berm
