#include "policy/compile/named_programs.h"

#include <sys/stat.h>

#include <algorithm>

#include "policy/commands/grammar.h"
#include "policy/commands/reading.h"
#include "policy/compile/expand.h"
#include "policy/git/plain_file.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// The words of shell, JSON or TOML, near enough to find paths in any of them.
std::vector<std::string> words_in(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n;|&<>()[],=!`";
  std::vector<std::string> words(1);
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"' || byte == '\'' || byte == '\\') continue;
    bool separates = kSeparators.find(byte) != std::string_view::npos;
    if (byte == ':') separates = !text.substr(at).starts_with(":-");
    // A brace may end ${NAME}, or the object that the word is the last of.
    if (byte == '}')
      separates = std::ranges::count(words.back(), '{') <= std::ranges::count(words.back(), '}');
    if (!separates) {
      words.back() += byte;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

// "" unless the word is an absolute path whose variables all have values.
std::string path_in(const std::string& word, const Origin& origin) {
  if (word.find('/') == std::string::npos || word.find_first_of("/~$") != 0) return "";
  try {
    const Expansion expansion = expand(word, origin);
    if (!expansion.missing.empty() || !expansion.text.starts_with('/')) return "";
    return expansion.text.substr(0, expansion.wildcard == std::string::npos
                                        ? std::string::npos
                                        : expansion.text.rfind('/', expansion.wildcard));
  } catch (const Error&) {
    return "";  // a shell has more ways to write a variable than a policy has
  }
}

// As opposed to a log or a history, which such files also name.
bool is_run(const std::string& path, std::string_view word_before) {
  const std::string_view name = name_of(path);
  if (is_among(word_before, ".|source") || is_carrier(name_of(word_before)) ||
      is_shell(name_of(word_before)) || name == "bin")
    return true;
  if (name.find('.', 1) != std::string_view::npos &&
      is_among(name.substr(name.rfind('.') + 1), "sh|bash|zsh|fish|py|js|mjs|ts|rb|pl"))
    return true;
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0;
}

}  // namespace

void protect_named_programs(Draft& draft, PathRuleBuilder& builder) {
  constexpr size_t kLargest = 1 << 20;
  if (builder.home().empty()) return;
  for (const Rule& rule : draft.preset.read_only_if_named_in) {
    const std::string file = expand(rule.text, rule.origin).text;
    const std::vector<std::string> words = words_in(read_plain_file(file, kLargest).value_or(""));
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string path = path_in(words[i], rule.origin);
      if (path.empty() || !is_run(path, i > 0 ? words[i - 1] : std::string_view())) continue;
      const Resolver::Place place = builder.resolver().resolve(path);
      for (const std::string& real : {place.name, place.real}) {
        const bool is_theirs = is_within(real, draft.workspace) || is_within(draft.workspace, real);
        if (is_within(real, builder.home()) && !is_theirs && is_changeable(builder.literal_class(real)))
          builder.append({PathClass::kReadOnly, real, "", 0, "named in " + file, rule.origin});
      }
    }
  }
}

}  // namespace berm
