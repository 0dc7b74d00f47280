#include "launcher/base/processes/script.h"

#include <algorithm>

#include "launcher/base/events/secrets.h"
#include "policy/commands/reading.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kBuiltins[] = {":",    "[",     "[[",     "break", "case",   "cd",    "continue",
                                          "done", "echo",  "esac",   "exit",  "export", "false", "fi",
                                          "for",  "kill",  "printf", "pwd",   "read",   "set",   "test",
                                          "true", "umask", "unset",  "wait",  "}"};
constexpr std::string_view kPrefixWords[] = {"!", "{", "do", "elif", "else", "if", "then", "until", "while"};
// How the temporary names start that Claude Code and Gemini CLI put into each script.
constexpr std::string_view kTemporaryNames[] = {"/claude-", "/snapshot-", "/gemini-shell-", "/shell_pgrep_"};
constexpr const char* kWordEnds = " \t\n;&|()<>`'\"";

template <size_t kSize>
bool is_one_of(std::string_view word, const std::string_view (&words)[kSize]) {
  return std::find(words, words + kSize, word) != words + kSize;
}

// The text between the first `open` and the last `close`, if both are there.
std::optional<std::string_view> between(std::string_view text, std::string_view open,
                                        std::string_view close) {
  const size_t start = text.find(open);
  const size_t end = text.rfind(close);
  if (start == std::string_view::npos || end == std::string_view::npos || end < start + open.size()) {
    return std::nullopt;
  }
  return text.substr(start + open.size(), end - start - open.size());
}

// The parts of a script between its operators, with the inside of quotes left out.
std::vector<std::string> simple_commands(std::string_view script) {
  std::vector<std::string> commands(1);
  char quote = 0;
  for (size_t i = 0; i < script.size(); ++i) {
    const char c = script[i];
    const bool redirects = c == '&' && i > 0 && (script[i - 1] == '>' || script[i - 1] == '<');
    if (c == '\\' && quote != '\'') {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
      commands.back() += c;
    } else if (!redirects && std::string_view(";&|\n()`").find(c) != std::string_view::npos) {
      commands.emplace_back();
    } else {
      commands.back() += c == '\t' ? ' ' : c;
    }
  }
  return commands;
}

// What the model wrote. An agent that puts it between quotes has to spell out each quote in it.
std::string as_written(std::string_view script) {
  std::string text(unwrapped(script));
  if (text.size() == script.size()) return text;
  constexpr std::string_view kQuote = R"('"'"')";
  for (size_t at = 0; (at = text.find(kQuote, at)) != std::string::npos; ++at)
    text.erase(at + 1, kQuote.size() - 1);
  return text;
}

}  // namespace

std::optional<std::string_view> inline_script(const std::vector<std::string>& argv) {
  if (argv.empty()) return std::nullopt;
  std::string_view name = name_of(argv[0]);
  if (name.starts_with('-')) name.remove_prefix(1);  // a login shell
  const bool multiplexed = name == "busybox" && argv.size() > 1;
  if (!is_shell(multiplexed ? argv[1] : name)) return std::nullopt;
  bool has_script = false;
  size_t i = multiplexed ? 2 : 1;
  for (; i < argv.size() && (argv[i].starts_with('-') || argv[i].starts_with('+')); ++i) {
    const std::string& option = argv[i];
    if (option == "--" || option == "-") {
      ++i;
      break;
    }
    if (option.starts_with("--")) {
      if (option == "--rcfile" || option == "--init-file") ++i;
      continue;
    }
    has_script |= option.find('c') != std::string::npos;
    if (option.find_first_of("oO") != std::string::npos) ++i;
  }
  if (!has_script || i >= argv.size()) return std::nullopt;
  return argv[i];
}

std::string command_summary(const std::vector<std::string>& argv) {
  constexpr size_t kLongest = 120;
  const auto script = inline_script(argv);
  std::string text = script ? escaped(mask_text(as_written(*script))) : shell_words(mask_secrets(argv));
  if (text.size() <= kLongest) return text;
  size_t end = kLongest;
  while ((text[end] & 0xc0) == 0x80) --end;
  text.resize(end);
  return text + "...";
}

std::string command_signature(const std::vector<std::string>& argv) {
  std::string signature = join(argv, std::string_view("\0", 1));
  if (!inline_script(argv)) return signature;
  for (const std::string_view name : kTemporaryNames) {
    for (size_t at = 0; (at = signature.find(name, at)) != std::string::npos;) {
      at += name.size();
      const size_t end = std::min(signature.find('/', at), signature.find_first_of(kWordEnds, at));
      signature.erase(at, end - at);
    }
  }
  return signature;
}

std::string_view unwrapped(std::string_view script) {
  if (script.find("&& pwd -P >|") != std::string_view::npos)
    return between(script, "eval '", "'").value_or(script);
  if (script.find("/shell_snapshots/") != std::string_view::npos) {
    const std::string_view tail = between(script, "\nexec '", "'").value_or("");
    const size_t option = tail.find("' -c '");
    return option == std::string_view::npos ? script
                                            : tail.substr(option + std::string_view("' -c '").size());
  }
  if (script.find("__code=$?") == std::string_view::npos) return script;
  return between(script, "EXIT\n", "\n)").value_or(between(script, "{ ", "}; __code").value_or(script));
}

std::vector<std::string> programs_of(std::string_view script) {
  std::vector<std::string> programs;
  for (const std::string& command : simple_commands(script)) {
    for (const std::string& word : split(command, ' ')) {
      if (word.empty() || is_one_of(word, kPrefixWords) || word.find('=') != std::string::npos) continue;
      if (!is_one_of(word, kBuiltins)) programs.emplace_back(name_of(word));
      break;
    }
  }
  return programs;
}

bool mentions_program(std::string_view script, std::string_view name) {
  while (!script.empty()) {
    const std::string_view word = script.substr(0, script.find_first_of(kWordEnds));
    if (name_of(word) == name) return true;
    script.remove_prefix(std::min(word.size() + 1, script.size()));
  }
  return false;
}

}  // namespace berm
