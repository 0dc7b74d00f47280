#pragma once

// A reader knows one form of error. It returns nothing unless line `at` starts that form.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/cli/brief/finding.h"

namespace berm {

using OutputLines = std::vector<std::string_view>;
using Reader = std::optional<Finding> (*)(const OutputLines& lines, size_t at);

// python.cc
std::optional<Finding> read_traceback(const OutputLines& lines, size_t at);
std::optional<Finding> read_unittest(const OutputLines& lines, size_t at);
std::optional<Finding> read_pytest(const OutputLines& lines, size_t at);
// native.cc
std::optional<Finding> read_compiler(const OutputLines& lines, size_t at);
std::optional<Finding> read_linker(const OutputLines& lines, size_t at);
std::optional<Finding> read_googletest(const OutputLines& lines, size_t at);
// node.cc
std::optional<Finding> read_node_error(const OutputLines& lines, size_t at);
std::optional<Finding> read_node_test(const OutputLines& lines, size_t at);
// rust.cc
std::optional<Finding> read_rustc(const OutputLines& lines, size_t at);
std::optional<Finding> read_rust_panic(const OutputLines& lines, size_t at);
std::optional<Finding> read_rust_test(const OutputLines& lines, size_t at);
// go.cc
std::optional<Finding> read_go_build(const OutputLines& lines, size_t at);
std::optional<Finding> read_go_panic(const OutputLines& lines, size_t at);
std::optional<Finding> read_go_test(const OutputLines& lines, size_t at);

// What readers share.

// How far a reader looks for the rest of a form before it has made sure of it. This keeps reading linear.
inline constexpr size_t kNearby = 60;

std::string_view trimmed(std::string_view text, std::string_view characters = " \t");
inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
// An empty line past either end.
inline std::string_view line_at(const OutputLines& lines, size_t at) {
  return at < lines.size() ? lines[at] : "";
}

// FILE:LINE or FILE:LINE:COLUMN at the start of a text.
struct SourcePlace {
  std::string location;   // FILE:LINE; empty if there is none
  std::string_view rest;  // what follows, without a colon and spaces

  explicit operator bool() const { return !location.empty(); }
};
SourcePlace place_of(std::string_view text);

// Whether a location lies in a toolchain or an installed package, which the agent is not there to change.
bool is_library(std::string_view location);

// "ValueError: text" or "AssertionError [CODE]: text" in its parts. The type is empty if it is no such line.
Finding exception_of(std::string_view line);

// Adds a line to a message, unless it is blank or the message is already too long to show.
void add_line(std::string& message, std::string_view line);

}  // namespace berm
