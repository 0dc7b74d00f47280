#include "policy/git/push_commands.h"

#include <charconv>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool is_object_id(const std::string& text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

std::optional<std::vector<RefUpdate>> read_push_commands(std::string_view bytes) {
  constexpr size_t kLongest = 16 << 20;
  std::vector<std::string> lines;
  std::optional<std::string> certificate;
  for (size_t at = 0, length = 0;; at += length) {
    if (at > kLongest) throw Error("its list of refs is longer than 16 MB");
    if (bytes.size() < at + 4) return std::nullopt;
    const char* const head = bytes.data() + at;
    if (std::from_chars(head, head + 4, length, 16).ptr != head + 4 || (length > 0 && length < 4))
      throw Error("it does not keep to git's protocol");
    if (length == 0) break;
    if (bytes.size() < at + length) return std::nullopt;
    std::string_view line = bytes.substr(at + 4, length - 4);
    // A certificate is one text, however it is cut into packets. Capabilities follow a NUL.
    if (certificate) {
      if (line.find('\0') != std::string_view::npos) throw Error("its certificate cannot be read");
      *certificate += line;
      continue;
    }
    line = line.substr(0, line.find('\0'));
    if (line.ends_with('\n')) line.remove_suffix(1);
    if (line == "push-cert") certificate.emplace();
    if (!certificate && !line.starts_with("shallow ")) lines.emplace_back(line);
  }
  if (certificate) {
    const size_t start = certificate->find("\n\n"), end = certificate->rfind("\n-----BEGIN ");
    if (start >= end || end == std::string::npos || !certificate->ends_with("push-cert-end\n") ||
        certificate->find("push-cert-end\n") + 14 != certificate->size())
      throw Error("its certificate cannot be read");
    if (end > start + 1) {
      for (std::string& line : split(certificate->substr(start + 2, end - start - 2), '\n'))
        lines.push_back(std::move(line));
    }
  }
  std::vector<RefUpdate> updates;
  for (const std::string& line : lines) {
    const std::vector<std::string> parts = split(line, ' ');
    if (parts.size() != 3 || !is_object_id(parts[0]) || !is_object_id(parts[1]))
      throw Error("an update of a ref cannot be read");
    updates.push_back({parts[2], parts[0], parts[1]});
  }
  return updates;
}

}  // namespace berm
