#include "launcher/guards/credentials/git_settings.h"

#include "launcher/guards/commands/outside.h"
#include "policy/support/encodings.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// An includeIf still sees where the repository is.
GitLayout without_config(GitLayout layout) {
  layout.common_dir = "/dev/null";
  return layout;
}

}  // namespace

GitSettings::GitSettings(const std::string& workspace)
    : layout_(find_git_layout(workspace).value_or(GitLayout{workspace, "/dev/null", "/dev/null"})),
      all_(layout_),
      users_(without_config(layout_)) {}

const GitConfig& GitSettings::trusted(const Image& image) const {
  std::vector<std::string> files = users_.included;
  files.insert(files.end(), {git_user_file("config"), git_config_path("~/.gitconfig", "/"),
                             environment_value("GIT_CONFIG_GLOBAL"), environment_value("GIT_CONFIG_SYSTEM")});
  if (users_.is_true("extensions.worktreeconfig")) files.push_back(layout_.git_dir);
  require_beyond_reach(image, files);
  return users_;
}

std::optional<std::vector<std::string>> plain_words(const std::string& command) {
  const std::string home = environment_value("HOME");
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char next : replaced(replaced(command, "${HOME}", home), "$HOME", home)) {
    const std::string_view special = quote == 0 ? "|&;<>()$`\\*?\n" : quote == '"' ? "$`\\" : "";
    if (special.find(next) != std::string_view::npos) return std::nullopt;
    const bool is_gap = quote == 0 && (next == ' ' || next == '\t');
    if (!is_gap && !in_word) words.emplace_back();
    in_word = !is_gap;
    if (next == quote || (quote == 0 && (next == '"' || next == '\''))) {
      quote = quote == 0 ? next : '\0';
    } else if (!is_gap) {
      words.back() += next;
    }
  }
  for (std::string& word : words) {
    if (word.starts_with("~/")) word.replace(0, 1, home);
  }
  return quote == 0 && !words.empty() ? std::optional(words) : std::nullopt;
}

}  // namespace berm
