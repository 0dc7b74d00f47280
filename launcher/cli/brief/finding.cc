#include "launcher/cli/brief/finding.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "launcher/cli/brief/readers.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr char kEscape = '\x1b';

// The length of the terminal control sequence that starts `text`.
size_t sequence_length(std::string_view text) {
  if (text.size() < 2 || text[1] == '\n') return 1;
  size_t end = 2;
  if (text[1] == '[') {
    while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
    return end < text.size() && text[end] >= '@' ? end + 1 : end;
  }
  if (text[1] == ']') {
    end = std::min(text.find_first_of("\a\x1b\n", 2), text.size());
    return end < text.size() && text[end] == '\a' ? end + 1 : end;  // ESC \ is a sequence of its own
  }
  return text[1] == '(' || text[1] == ')' ? std::min<size_t>(3, text.size()) : 2;
}

OutputLines lines_of(std::string_view text) {
  OutputLines lines;
  while (!text.empty()) lines.push_back(take_until(text, '\n'));
  return lines;
}

std::string tail_of(std::string_view text) {
  constexpr size_t kTailLines = 10;
  OutputLines lines = lines_of(text);
  std::erase_if(lines, [](std::string_view line) { return trimmed(line).empty(); });
  std::string tail;
  for (size_t i = lines.size() - std::min(lines.size(), kTailLines); i < lines.size(); ++i) {
    tail.append(tail.empty() ? "" : "\n").append(lines[i]);
  }
  return tail;
}

std::string read_range(int fd, uint64_t from, uint64_t to) {
  std::string bytes(to - from, '\0');
  bytes.resize(std::max<ssize_t>(pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(from)), 0));
  return bytes;
}

}  // namespace

std::string plain_text(std::string_view output) {
  std::string text;
  text.reserve(output.size());
  size_t line_start = 0;
  bool returned = false;
  while (!output.empty()) {
    const char c = output[0];
    output.remove_prefix(c == kEscape ? sequence_length(output) : 1);
    if (c == '\r') returned = true;
    if (c == kEscape || c == '\r') continue;
    if (returned && c != '\n') text.resize(line_start);
    returned = false;
    text += c;
    if (c == '\n') line_start = text.size();
  }
  return text;
}

std::optional<Finding> find_error(std::string_view text, size_t limit) {
  constexpr Reader kVerdicts[] = {read_pytest,  read_unittest,  read_googletest, read_node_test,
                                  read_go_test, read_rust_test, read_compiler,   read_linker,
                                  read_rustc,   read_go_build};
  constexpr Reader kTraces[] = {read_traceback, read_node_error, read_go_panic, read_rust_panic};
  const OutputLines lines = lines_of(text);
  const auto first_of = [&](std::span<const Reader> readers) -> std::optional<Finding> {
    for (size_t at = 0; at < lines.size() && static_cast<size_t>(lines[at].data() - text.data()) < limit;
         ++at) {
      if (lines[at].empty()) continue;
      for (const Reader read : readers) {
        if (std::optional<Finding> finding = read(lines, at)) return finding;
      }
    }
    return std::nullopt;
  };
  std::optional<Finding> finding = first_of(kVerdicts);
  if (!finding) return first_of(kTraces);
  finding->certain = true;
  return finding;
}

Digest digest_log(int fd, bool find_errors) {
  // Each window overlaps the next, so that an error which starts in it can be read to its end.
  constexpr size_t kStep = 4 << 20;
  constexpr size_t kTailBytes = 16 << 10;
  Digest digest;
  // Whatever the command left running may go on writing, so the end is fixed first.
  struct stat status {};
  const uint64_t size = fstat(fd, &status) == 0 ? status.st_size : 0;
  uint64_t at = 0;
  for (std::string window; !(window = read_range(fd, at, std::min(at + 2 * kStep, size))).empty();) {
    const size_t line_end = window.size() > kStep ? window.rfind('\n', kStep) : std::string::npos;
    const std::string_view own =
        std::string_view(window).substr(0, line_end == std::string::npos ? kStep : line_end + 1);
    at += own.size();
    digest.lines += std::count(own.begin(), own.end(), '\n');
    if (!find_errors || (digest.finding && digest.finding->certain)) continue;
    const std::string text = plain_text(own);
    std::optional<Finding> finding = find_error(text + plain_text(window.substr(own.size())), text.size());
    if (finding && (finding->certain || !digest.finding)) digest.finding = std::move(finding);
  }
  const std::string end = read_range(fd, size - std::min<uint64_t>(size, kTailBytes), size);
  if (!end.empty() && !end.ends_with('\n')) ++digest.lines;
  digest.tail = tail_of(plain_text(end));
  return digest;
}

}  // namespace berm
