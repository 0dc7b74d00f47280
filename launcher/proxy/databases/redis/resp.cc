#include "launcher/proxy/databases/redis/resp.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace berm::redis {
namespace {

constexpr size_t kLongestLine = 64 * 1024;

[[noreturn]] void reject() { throw Hangup{"a command is malformed"}; }

std::optional<std::string_view> take_line(std::string_view& bytes) {
  const size_t end = bytes.substr(0, kLongestLine).find('\n');
  if (end == std::string_view::npos && bytes.size() >= kLongestLine) reject();
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view line = take_bytes(bytes, end + 1).substr(0, end);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

int64_t number_after(char mark, std::string_view line) {
  int64_t number = 0;
  if (!line.starts_with(mark)) reject();
  const auto [end, error] = std::from_chars(line.data() + 1, line.data() + line.size(), number);
  if (error != std::errc() || end != line.data() + line.size()) reject();
  if (number > static_cast<int64_t>(kLongestDatabaseMessage)) throw Hangup{"a message is longer than 64 MB"};
  return number;
}

// After a backslash, between double quotes.
char take_escape(std::string_view& rest) {
  constexpr std::string_view kLetters = "nrtba", kMeanings = "\n\r\t\b\a";
  const char first = take_bytes(rest, 1)[0];
  uint8_t byte = 0;
  if (first == 'x' && rest.size() >= 2 &&
      std::from_chars(rest.data(), rest.data() + 2, byte, 16).ptr == rest.data() + 2) {
    rest.remove_prefix(2);
    return static_cast<char>(byte);
  }
  return kLetters.find(first) == std::string_view::npos ? first : kMeanings[kLetters.find(first)];
}

Command words_of(std::string_view rest) {
  Command words;
  bool in_word = false;
  for (char quote = 0; !rest.empty() || quote != 0;) {
    const char next = take_bytes(rest, 1)[0];
    if (quote == 0 && isspace(static_cast<unsigned char>(next)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (next == quote || (quote == 0 && (next == '"' || next == '\''))) {
      quote = quote == 0 ? next : '\0';
    } else if (next == '\\' && (quote == '"' || (quote == '\'' && rest.starts_with('\'')))) {
      words.back() += take_escape(rest);
    } else {
      words.back() += next;
    }
  }
  return words;
}

}  // namespace

std::optional<Command> take_command(Side& client) {
  std::string_view rest = client.unread();
  const auto first = take_line(rest);
  if (!first) return std::nullopt;
  std::vector<std::string_view> words;
  for (int64_t left = first->starts_with('*') ? number_after('*', *first) : 0; left > 0; --left) {
    const auto head = take_line(rest);
    const int64_t length = head ? number_after('$', *head) : 0;
    if (length < 0) reject();
    if (client.unread().size() - rest.size() + length > kLongestDatabaseMessage)
      throw Hangup{"a message is longer than 64 MB"};
    if (!head || rest.size() < static_cast<size_t>(length) + 2) return std::nullopt;
    words.push_back(take_bytes(rest, length + 2).substr(0, length));
  }
  client.take(client.unread().size() - rest.size());
  return first->starts_with('*') ? Command(words.begin(), words.end()) : words_of(*first);
}

std::string encoded(const Command& command) {
  std::string bytes = "*" + std::to_string(command.size()) + "\r\n";
  for (const std::string& word : command)
    bytes.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  return bytes;
}

}  // namespace berm::redis
