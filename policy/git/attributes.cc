#include "policy/git/attributes.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "policy/git/plain_file.h"
#include "policy/git/wildmatch.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// The last line that speaks of a path wins.
void read_text_attribute(const std::string& file, std::string_view relative, std::optional<bool>& is_text) {
  constexpr size_t kLargestFile = 1 << 20;
  for (std::string& line : split(read_plain_file(file, kLargestFile).value_or(""), '\n')) {
    std::ranges::replace_if(
        line, [](char c) { return c == '\t' || c == '\r'; }, ' ');
    std::vector<std::string> words = split(line, ' ');
    std::erase(words, "");
    if (words.empty() || words[0][0] == '#') continue;
    const std::string pattern = words[0];
    words.erase(words.begin());
    const bool anchored = pattern.find('/') != std::string::npos;
    if (!wildmatch(pattern.substr(pattern[0] == '/' ? 1 : 0), anchored ? relative : name_of(relative), false))
      continue;
    for (const std::string& word : words) {
      if (word == "-text" || word == "binary") is_text = false;
      if (word == "text" || word == "text=auto" || (word.starts_with("eol=") && !is_text)) is_text = true;
      if (word == "!text") is_text.reset();
    }
  }
}

}  // namespace

bool normalises_line_ends(const GitLayout& layout, const GitConfig& config, std::string_view path) {
  const std::string_view relative = relative_to(path, layout.work_tree);
  std::optional<bool> is_text;
  const auto named = config.get("core.attributesfile");
  read_text_attribute(named ? git_config_path(*named, layout.work_tree) : git_user_file("attributes"),
                      relative, is_text);
  for (size_t start = 0;; ++start) {
    const std::string directory = join_path(layout.work_tree, relative.substr(0, start));
    read_text_attribute(join_path(directory, ".gitattributes"), relative.substr(start), is_text);
    start = relative.find('/', start);
    if (start == std::string_view::npos) break;
  }
  read_text_attribute(join_path(layout.common_dir, "info/attributes"), relative, is_text);
  return is_text.value_or(config.is_true("core.autocrlf"));
}

}  // namespace berm
