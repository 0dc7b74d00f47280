#include "launcher/cli/brief/readers.h"

#include <algorithm>

namespace berm {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNameCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.";

size_t end_of(std::string_view text, std::string_view characters, size_t from) {
  return std::min(text.find_first_not_of(characters, from), text.size());
}

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(end_of(text, characters, 0));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

SourcePlace place_of(std::string_view text) {
  if (text.starts_with("file://")) text.remove_prefix(7);
  const size_t colon = text.find(':');
  if (colon == 0 || colon == std::string_view::npos || text[0] == ' ') return {};
  size_t end = end_of(text, kDigits, colon + 1);
  if (end == colon + 1 || end_of(text, kDigits, 0) == colon) return {};  // the second is a time of day
  SourcePlace place{.location = std::string(text.substr(0, end))};
  if (text.substr(end).starts_with(':')) end = end_of(text, kDigits, end + 1);
  place.rest = text.substr(end_of(text, ": ", end));
  return place;
}

bool is_library(std::string_view location) {
  constexpr std::string_view kStarts[] = {
      "<",           "/usr/bin/",           "/usr/include/",  "/usr/lib",
      "/usr/share/", "/usr/local/include/", "/usr/local/lib", "/usr/local/go/",
      "/rustc/"};
  constexpr std::string_view kParts[] = {"site-packages/", "dist-packages/", "/lib/python",
                                         "node_modules/",  "/pkg/mod/",      "/.cargo/registry/",
                                         "/.rustup/",      "/include/c++/"};
  return std::any_of(std::begin(kStarts), std::end(kStarts),
                     [&](auto start) { return location.starts_with(start); }) ||
         std::any_of(std::begin(kParts), std::end(kParts), [&](auto part) { return has(location, part); });
}

Finding exception_of(std::string_view line) {
  const size_t end = end_of(line, kNameCharacters, 0);
  std::string_view rest = line.substr(end);
  if (const size_t close = rest.find(']'); rest.starts_with(" [") && close != std::string_view::npos) {
    rest.remove_prefix(close + 1);
  }
  if (end == 0 || !(rest.empty() || rest == ":" || rest.starts_with(": "))) return {};
  const std::string_view name = line.substr(0, end);
  Finding finding{.type = std::string(name.substr(name.rfind('.') + 1))};
  add_line(finding.message, rest.substr(rest.empty() ? 0 : 1));
  return finding;
}

void add_line(std::string& message, std::string_view line) {
  constexpr size_t kLongest = 2000;
  line = trimmed(line).substr(0, kLongest);
  if (!line.empty() && message.size() < kLongest) message.append(message.empty() ? "" : "\n").append(line);
}

}  // namespace berm
